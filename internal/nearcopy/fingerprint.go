package nearcopy

import (
	"image/color"
	"math"
	"math/bits"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/splitmix"
)

// Fingerprint is a perceptual hash: a 256-bit SimHash of a high-passed 16x16 thumbnail. The share of
// bits in which two differ estimates the angle between the thumbnails, so brightness and contrast
// do not count. Models store these, so they are the same in every release.
type Fingerprint struct {
	// Words hashes the thumbnail under each symmetry of the square. A mirrored or quarter-turned copy
	// has the same words in another order.
	Words [symmetries]uint32
	Class uint16 // see [ClassTag]
	// Tolerance is the most bits in which a copy differs. It grows with the picture's detail, since
	// plain pictures, such as digits, resemble each other by chance.
	Tolerance uint8
	// Disc marks a hash of the picture's inscribed circle, turned so that its centre of brightness
	// points one way. A copy that is turned by any angle has the same.
	Disc bool
	// Chroma is the mean Cb and Cr of a plain picture, and else zero. Two plain shapes may differ in colour alone.
	Chroma [2]int8
}

const (
	symmetries = 8
	cells      = thumbnailSide * thumbnailSide

	leastTolerance, mostTolerance = 10, 38
	detailedTolerance             = 26 // below this, a picture counts as plain
)

// patch is a thumbnail's levels, [16,16].
type patch [cells]float32

// symmetric gives the cell that one of the square's symmetries moves a cell to.
func symmetric(symmetry, cell int) int {
	x, y := cell%thumbnailSide, cell/thumbnailSide
	if symmetry&1 != 0 {
		x = thumbnailSide - 1 - x
	}
	if symmetry&2 != 0 {
		y = thumbnailSide - 1 - y
	}
	if symmetry&4 != 0 {
		x, y = y, x
	}
	return y*thumbnailSide + x
}

// wordOrder[s][w] is where a picture's fingerprint has the word w of its copy under symmetry s.
var wordOrder = func() (order [symmetries][symmetries]uint8) {
	const probe = 1 // a cell that each symmetry moves to another place
	for s := range symmetries {
		for w := range symmetries {
			for both := range symmetries {
				if symmetric(both, probe) == symmetric(s, symmetric(w, probe)) {
					order[s][w] = uint8(both)
				}
			}
		}
	}
	return order
}()

// sketch is a fixed random order of the cells under each symmetry, with a sign for each place.
var sketch = func() (s struct {
	cells [symmetries][cells]uint8
	signs [cells]float32
}) {
	const seed = 6
	order := make([]int, cells)
	for i := range order {
		j := int(splitmix.Hash(0, seed, 0, uint64(i)) % uint64(i+1))
		order[i], order[j] = order[j], i
		s.signs[i] = float32(splitmix.Hash(0, seed, 1, uint64(i))%2)*2 - 1
	}
	for symmetry := range symmetries {
		for i, cell := range order {
			s.cells[symmetry][i] = uint8(symmetric(symmetry, cell))
		}
	}
	return s
}()

// Fingerprints hashes a picture. A blank one gets no fingerprint, and a detailed one two.
func Fingerprints(r *imaging.Resizer, pic *imaging.Picture, t *Thumbnail) []Fingerprint {
	var frame patch
	for i, level := range t.Levels {
		frame[i] = float32(level)
	}
	const bitsForAllDetail, faintest = 170, 0.5
	tolerance := uint8(min(max(bitsForAllDetail*frame.detail(), leastTolerance), mostTolerance))
	if frame.highPass() < faintest {
		return nil
	}
	prints := []Fingerprint{{Words: frame.simHash(), Tolerance: tolerance}}
	if tolerance < detailedTolerance {
		prints[0].Chroma = meanChroma(r, pic)
	} else if disc := uprightDisc(r, pic); disc.highPass() >= faintest {
		prints = append(prints, Fingerprint{Words: disc.simHash(), Tolerance: tolerance, Disc: true})
	}
	return prints
}

func meanChroma(r *imaging.Resizer, pic *imaging.Picture) (chroma [2]int8) {
	if pic.IsGrey() {
		return chroma
	}
	const side = 4
	var pixels [side * side * 3]uint8
	r.Fit(pixels[:], pic, imaging.Target{Width: side, Height: side, Channels: 3})
	var blue, red int
	for rgb := range slices.Chunk(pixels[:], 3) {
		_, cb, cr := color.RGBToYCbCr(rgb[0], rgb[1], rgb[2])
		blue, red = blue+int(cb)-128, red+int(cr)-128
	}
	return [2]int8{int8(blue / (side * side)), int8(red / (side * side))}
}

// otherHue reports whether both pictures have a clear hue, and these are over 60 degrees apart.
func (f *Fingerprint) otherHue(other *Fingerprint) bool {
	const faintest = 6
	dot := func(a, b [2]int8) float64 { return float64(a[0])*float64(b[0]) + float64(a[1])*float64(b[1]) }
	own, theirs := math.Sqrt(dot(f.Chroma, f.Chroma)), math.Sqrt(dot(other.Chroma, other.Chroma))
	return min(own, theirs) >= faintest && dot(f.Chroma, other.Chroma) < own*theirs/2
}

// detail is the share of the patch's curvature that lies in its smoothest three fifths: near 0 for
// a mark on an even or evenly shaded ground, and about 0.3 for a photo.
func (p *patch) detail() float32 {
	const side, inner = thumbnailSide, (thumbnailSide - 2) * (thumbnailSide - 2)
	var counts [4*255 + 1]int32
	var total, smooth int32
	for y := 1; y < side-1; y++ {
		for at := y*side + 1; at < (y+1)*side-1; at++ {
			across, down := int32(p[at-1]+p[at+1]-2*p[at]), int32(p[at-side]+p[at+side]-2*p[at])
			curvature := max(across, -across) + max(down, -down)
			counts[curvature]++
			total += curvature
		}
	}
	for curvature, wanted := int32(0), int32(inner*3/5); wanted > 0; curvature++ {
		taken := min(counts[curvature], wanted)
		smooth, wanted = smooth+taken*curvature, wanted-taken
	}
	return float32(smooth) / float32(max(total, 1))
}

// highPass subtracts a blur, so that uneven light does not make all pictures alike. It returns the
// mean size of what is left.
func (p *patch) highPass() (strength float32) {
	const passes = 4 // of a box of three, along each axis
	blurred := *p
	for range 2 * passes {
		rows := blurred
		for y := range thumbnailSide {
			row := rows[y*thumbnailSide:][:thumbnailSide]
			for x := range row { // Written transposed, for the next pass.
				blurred[x*thumbnailSide+y] = (row[max(x-1, 0)] + row[x] + row[min(x+1, thumbnailSide-1)]) * (1.0 / 3)
			}
		}
	}
	for i := range p {
		p[i] -= blurred[i]
		strength += max(p[i], -p[i]) / cells
	}
	return strength
}

// simHash takes the signs of random projections: a count sketch to 32 values, then a Walsh-Hadamard transform.
func (p *patch) simHash() (words [symmetries]uint32) {
	for symmetry := range words {
		var sums [32]float32
		for i, cell := range &sketch.cells[symmetry] {
			sums[i%len(sums)] += sketch.signs[i] * p[cell]
		}
		for span := 1; span < len(sums); span *= 2 {
			for i := 0; i < len(sums); i = (i + span + 1) &^ span {
				sums[i], sums[i+span] = sums[i]+sums[i+span], sums[i]-sums[i+span]
			}
		}
		for bit, sum := range sums {
			words[symmetry] |= math.Float32bits(sum) >> 31 << bit
		}
	}
	return words
}

// uprightDisc samples the picture's inscribed circle, turned by its intensity centroid as ORB's
// patches are. The patch's corners repeat the circle's rim.
func uprightDisc(r *imaging.Resizer, pic *imaging.Picture) *patch {
	const side, rim = 2 * thumbnailSide, 0.93
	var square [side * side]uint8
	r.Fit(square[:], pic, imaging.Target{Width: side, Height: side, Channels: 1, Fit: imaging.Crop})
	var momentX, momentY float64
	for i, level := range square {
		x, y := (float64(i%side)+0.5)*2/side-1, (float64(i/side)+0.5)*2/side-1
		weight := float64(level) * max(rim*rim-x*x-y*y, 0)
		momentX, momentY = momentX+weight*x, momentY+weight*y
	}
	sin, cos := math.Sincos(math.Atan2(momentY, momentX))
	disc := new(patch)
	for i := range disc {
		x, y := (float64(i%thumbnailSide)+0.5)*2/thumbnailSide-1, (float64(i/thumbnailSide)+0.5)*2/thumbnailSide-1
		scale := side / 2 * rim / max(math.Sqrt(x*x+y*y), 1)
		x, y = (x*cos-y*sin)*scale+(side-1)/2.0, (x*sin+y*cos)*scale+(side-1)/2.0
		at, right, below := int(y)*side+int(x), float32(x-math.Floor(x)), float32(y-math.Floor(y))
		across := func(at int) float32 { return float32(square[at])*(1-right) + float32(square[at+1])*right }
		disc[i] = across(at)*(1-below) + across(at+side)*below
	}
	return disc
}

// distanceUnder counts the bits that differ if f is other's copy under one symmetry.
func (f *Fingerprint) distanceUnder(symmetry uint8, other *Fingerprint) (distance int) {
	for w, at := range &wordOrder[symmetry] {
		distance += bits.OnesCount32(f.Words[w] ^ other.Words[at%symmetries])
	}
	return distance
}

// distance is the least under any symmetry.
func (f *Fingerprint) distance(other *Fingerprint) int {
	var distances [symmetries]int
	for symmetry := range distances {
		distances[symmetry] = f.distanceUnder(uint8(symmetry), other)
	}
	return slices.Min(distances[:])
}

func (f *Fingerprint) tolerance(other *Fingerprint) int {
	return (int(f.Tolerance) + int(other.Tolerance)) / 2
}

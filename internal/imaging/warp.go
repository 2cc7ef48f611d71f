package imaging

// A warp is a perspective transform (homography) with bilinear sampling and reflected borders.

// Point is a position, a size or a pair of factors.
type Point struct{ X, Y float64 }

// Pt is short for Point{x, y}.
func Pt(x, y float64) Point { return Point{x, y} }

// Quad lists corners clockwise from the top left.
type Quad [4]Point

// Frame is a rectangle around the origin.
func Frame(size Point) Quad {
	x, y := size.X/2, size.Y/2
	return Quad{{-x, -y}, {x, -y}, {x, y}, {-x, y}}
}

// Stretch scales each corner, and then moves it.
func (q *Quad) Stretch(scale, offset Point) {
	for i, p := range q {
		q[i] = Point{p.X*scale.X + offset.X, p.Y*scale.Y + offset.Y}
	}
}

// Projective is a point (x/w, y/w), or a step between two such.
type Projective struct{ X, Y, W float64 }

// Plus adds a step so many times.
func (p Projective) Plus(step Projective, times float64) Projective {
	return Projective{p.X + step.X*times, p.Y + step.Y*times, p.W + step.W*times}
}

// Perspective maps (u, v) of the unit square onto the quad as origin + u*across + v*down.
func (q *Quad) Perspective() (origin, across, down Projective) {
	skew := Point{q[0].X - q[1].X + q[2].X - q[3].X, q[0].Y - q[1].Y + q[2].Y - q[3].Y}
	right, bottom := Point{q[1].X - q[2].X, q[1].Y - q[2].Y}, Point{q[3].X - q[2].X, q[3].Y - q[2].Y}
	area := right.X*bottom.Y - bottom.X*right.Y
	g, h := (skew.X*bottom.Y-bottom.X*skew.Y)/area, (right.X*skew.Y-skew.X*right.Y)/area
	return Projective{q[0].X, q[0].Y, 1},
		Projective{q[1].X*(1+g) - q[0].X, q[1].Y*(1+g) - q[0].Y, g},
		Projective{q[3].X*(1+h) - q[0].X, q[3].Y*(1+h) - q[0].Y, h}
}

const (
	subpixelBits = 6 // positions are in 64ths of a pixel
	subpixels    = 1 << subpixelBits
	halfLevel    = subpixels * subpixels / 2
	laneBits     = 21 // holds a byte times two such fractions, so a word holds red, green and blue
)

// Warper resamples images of one size bilinearly.
type Warper struct {
	width, height uint64
	columns, rows reflections
	source        []uint64 // a word a pixel, and a spare row for taps of zero weight
}

// NewWarper makes one for images of this size.
func NewWarper(width, height int) *Warper {
	return &Warper{
		width: uint64(width), height: uint64(height), source: make([]uint64, (height+1)*width+1),
		columns: newReflections(width, 1, 0), rows: newReflections(height, width, 8),
	}
}

// reflections maps a position along one axis, counted from one side before the picture, to a
// place inside it. A row's entry plus a column's is the pixel's index <<16 | y's fraction <<8 | x's.
type reflections []uint64

func newReflections(side, stride, fractionShift int) reflections {
	table := make(reflections, 3*side*subpixels)
	last := (side - 1) * subpixels
	for i := range table {
		position := i - side*subpixels
		position = max(position, -position-subpixels)
		position = min(position, 2*last+subpixels-position)
		position = min(max(position, 0), last)
		table[i] = uint64(position/subpixels*stride)<<16 | uint64(position%subpixels)<<fractionShift
	}
	return table
}

func (r reflections) at(position float64) uint64 {
	if i := int(position); uint(i) < uint(len(r)) {
		return r[i]
	}
	return 0
}

// Warp fills dst with the part of src inside corners. Both are grey or RGB bytes, [H,W,C].
func (w *Warper) Warp(dst, src []uint8, corners Quad) {
	grey := len(src) == int(w.width*w.height)
	if grey {
		w.packGrey(src)
	} else {
		w.packColour(src)
	}
	// From pixels about the centre to indices of the reflection tables, which truncation then rounds.
	width, height := float64(w.width), float64(w.height)
	corners.Stretch(Point{subpixels, subpixels}, Point{(1.5*width-0.5)*subpixels + 0.5, (1.5*height-0.5)*subpixels + 0.5})
	origin, across, down := corners.Perspective()
	step := Projective{}.Plus(across, 1/width)
	origin = origin.Plus(step, 0.5)
	row := len(dst) / int(w.height)
	for y := range int(w.height) {
		start := origin.Plus(down, (float64(y)+0.5)/height)
		if grey {
			w.greyRow(dst[y*row:][:row], start, step)
		} else {
			w.colourRow(dst[y*row:][:row], start, step)
		}
	}
}

// packGrey puts each pixel in one lane of its word, and the pixel below it in the next.
func (w *Warper) packGrey(src []uint8) {
	below := src[w.width:]
	above, source := src[:len(below)], w.source[:len(below)]
	for i, level := range below {
		source[i] = uint64(above[i]) | uint64(level)<<32
	}
	for i := len(below); i < len(src); i++ {
		w.source[i] = uint64(src[i])
	}
}

// packColour puts each pixel's red, green and blue in the lanes of its word.
func (w *Warper) packColour(src []uint8) {
	for i := range len(src) / 3 {
		pixel := src[3*i : 3*i+3]
		w.source[i] = uint64(pixel[0]) | uint64(pixel[1])<<laneBits | uint64(pixel[2])<<(2*laneBits)
	}
}

func (w *Warper) greyRow(dst []uint8, at, step Projective) {
	for i := range dst {
		left, x, y := w.locate(at)
		both := lerp(w.source[left], w.source[left+1], x)
		dst[i] = uint8((lerp(uint64(uint32(both)), both>>32, y) + halfLevel) >> (2 * subpixelBits))
		at = Projective{at.X + step.X, at.Y + step.Y, at.W + step.W}
	}
}

func (w *Warper) colourRow(dst []uint8, at, step Projective) {
	const lanes = 1 + 1<<laneBits + 1<<(2*laneBits)
	for ; len(dst) >= 3; dst = dst[3:] {
		left, x, y := w.locate(at)
		above, below := lerp(w.source[left], w.source[left+1], x), lerp(w.source[left+w.width], w.source[left+w.width+1], x)
		pixel := (lerp(above, below, y) + halfLevel*lanes) >> (2 * subpixelBits)
		dst[0], dst[1], dst[2] = uint8(pixel), uint8(pixel>>laneBits), uint8(pixel>>(2*laneBits))
		at = Projective{at.X + step.X, at.Y + step.Y, at.W + step.W}
	}
}

// locate returns the pixel above and left of a point, and how far the point is beyond it.
func (w *Warper) locate(at Projective) (pixel uint64, x, y uint64) {
	scale := 1 / at.W
	place := w.columns.at(at.X*scale) + w.rows.at(at.Y*scale)
	return place >> 16, uint64(uint8(place)), uint64(uint8(place >> 8))
}

func lerp(a, b, fraction uint64) uint64 { return a<<subpixelBits + (b-a)*fraction }

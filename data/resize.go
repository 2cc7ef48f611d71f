package data

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"
)

// Filter is an anti-aliased resampling filter, as Pillow defines it.
type Filter string

// The filters.
const (
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
)

func (f Filter) radius() float64 {
	if f == Bicubic {
		return 2
	}
	return 1
}

func triangle(distance float64) float64 { return max(1-distance, 0) }

func catmullRom(distance float64) float64 {
	if distance < 1 {
		return (1.5*distance-2.5)*distance*distance + 1
	}
	return min(((-0.5*distance+2.5)*distance-4)*distance+2, 0)
}

// window describes one axis: source pixels become resized pixels, of which count are kept from first on.
type window struct{ source, resized, first, count int }

func (w window) whole() bool { return w.source == w.resized && w.count == w.resized }

// resizer holds the working memory of one resize at a time.
type resizer struct {
	across, down                      taps
	turned, planar, converted, loaded []uint8
	rgb, chroma, transposed           []uint8 // for likePillow
}

var resizers = sync.Pool{New: func() any { return new(resizer) }}

func grow[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }

// resize returns the upright picture's window as grey or RGB bytes, [y.count,x.count,channels],
// valid until r is used again.
func (r *resizer) resize(source *picture, x, y window, filter Filter, channels int) []uint8 {
	pic := r.likePillow(*source, x, y, channels)
	planes, stored := pic.planes[:1], 3
	switch {
	case pic.space == greySpace || pic.space == yCbCrSpace && channels == 1:
		stored = 1
	case pic.space == yCbCrSpace:
		planes = pic.planes[:]
	}
	row := x.count * stored
	r.planar = grow(r.planar, y.count*row)
	if first := planes[0]; x.whole() && y.whole() && pic.orientation == (orientation{}) && first.step == stored && first.shrinkX == 1 {
		for i := range y.count {
			copy(r.planar[i*row:][:row], first.pix[i*first.stride:])
		}
		return r.convert(pic.space, stored, channels)
	}

	// The picture is turned upright by the order in which its pixels are written.
	out := grid{pix: r.planar, filtered: stored, carried: row}
	if pic.orientation.transposed {
		x, y, out.filtered, out.carried = y, x, out.carried, out.filtered
	}
	if pic.orientation.mirrorX {
		x.first = x.resized - x.count - x.first
		out.origin, out.filtered = out.origin+(x.count-1)*out.filtered, -out.filtered
	}
	if pic.orientation.mirrorY {
		y.first = y.resized - y.count - y.first
		out.origin, out.carried = out.origin+(y.count-1)*out.carried, -out.carried
	}
	for i, plane := range planes {
		if i < 2 { // the two chroma planes share their taps
			r.across.plan(filter, x, plane.shrinkX)
			r.down.plan(filter, y, plane.shrinkY)
		}
		// Both passes filter down columns, where neighbouring bytes share their weights:
		// the first writes its result transposed.
		columns := (r.across.end - r.across.start) * plane.step
		r.turned = grow(r.turned, columns*y.count)
		corner := r.down.start*plane.stride + r.across.start*plane.step
		r.down.apply(grid{pix: r.turned, filtered: 1, carried: y.count}, plane.pix[corner:], plane.stride, columns)
		for c := range stored / len(planes) {
			r.across.apply(out, r.turned[c*y.count:], plane.step*y.count, y.count)
			out.origin++
		}
	}
	return r.convert(pic.space, stored, channels)
}

// convert turns r.planar, which has stored channels, into grey or RGB.
func (r *resizer) convert(space colourSpace, stored, channels int) []uint8 {
	pixels := r.planar
	if stored == 1 {
		if channels == 1 {
			return pixels
		}
		r.converted = grow(r.converted, 3*len(pixels))
		for i, grey := range pixels {
			r.converted[3*i], r.converted[3*i+1], r.converted[3*i+2] = grey, grey, grey
		}
		return r.converted
	}
	switch space {
	case yCbCrSpace:
		for p := pixels; len(p) >= 3; p = p[3:] {
			p[0], p[1], p[2] = yCbCrToRGB(p[0], p[1], p[2])
		}
	case bgrSpace:
		for p := pixels; len(p) >= 3; p = p[3:] {
			p[0], p[2] = p[2], p[0]
		}
	}
	if channels == 3 {
		return pixels
	}
	for i := range len(pixels) / 3 {
		pixels[i] = uint8(luma(pixels[3*i], pixels[3*i+1], pixels[3*i+2]))
	}
	return pixels[:len(pixels)/3]
}

// luma is the brightness of a colour by ITU-R 601, as JPEG and Pillow have it.
func luma(r, g, b uint8) int { return (19595*int(r) + 38470*int(g) + 7471*int(b) + 1<<15) >> 16 }

func clampByte(v int) uint8 { return uint8(min(max(v, 0), 255)) }

// weightBits is the precision of weights: a byte times a weight, with overshoot, fits 32 bits.
const weightBits = 22

// taps lists, for each pixel of a window, the source pixels that make it and their weights.
type taps struct {
	start, end int // the source pixels that are read at all
	spans      []span
	weights    []int32
	exact      []float64
}

type span struct{ first, count int }

// plan computes the taps for a plane that is stored shrink times smaller than the picture. Such a
// plane is in effect enlarged linearly first, as libjpeg does with chroma.
func (t *taps) plan(filter Filter, w window, shrink int) {
	scale := float64(w.source) / float64(w.resized)
	stretch := max(scale, 1)
	support, weigh := filter.radius()*stretch, triangle
	if filter == Bicubic {
		weigh = catmullRom
	}
	last, perPixel := float64((w.source-1)/shrink), 1/float64(shrink)
	inPlane := func(pixel int) float64 { return min(max((float64(pixel)+0.5)*perPixel-0.5, 0), last) }

	t.spans, t.weights = t.spans[:0], t.weights[:0]
	for i := range w.count {
		centre := (float64(w.first+i) + 0.5) * scale
		low, high := max(int(centre-support+0.5), 0), min(int(centre+support+0.5), w.source)
		first := int(inPlane(low))
		count := int(math.Ceil(inPlane(high-1))) - first + 1
		t.exact = grow(t.exact, count+1)
		clear(t.exact)
		var total float64
		for pixel := low; pixel < high; pixel++ {
			weight := weigh(math.Abs(float64(pixel)+0.5-centre) / stretch)
			place := inPlane(pixel)
			share := place - float64(int(place))
			t.exact[int(place)-first] += weight * (1 - share)
			t.exact[int(place)-first+1] += weight * share
			total += weight
		}
		// Rounding the running sum makes the weights add up to exactly one.
		running, given, unit := 0.0, int32(0), (1<<weightBits)/total
		for _, weight := range t.exact[:count] {
			running += weight
			rounded := int32(math.Floor(running*unit + 0.5))
			t.weights = append(t.weights, rounded-given)
			given = rounded
		}
		t.spans = append(t.spans, span{first, count})
	}
	final := t.spans[w.count-1]
	t.start, t.end = t.spans[0].first, final.first+final.count
}

// grid is where a pass writes: a step along the axis that it filters, and one along the other.
type grid struct {
	pix                       []uint8
	origin, filtered, carried int
}

// sumBias rounds a weighted sum and lifts it by 256, so that undershoot never borrows from the next lane.
const sumBias = 256<<weightBits + 1<<(weightBits-1)

var biasedBytes = func() (table [1024]uint8) {
	for i := range table {
		table[i] = clampByte(i - 256)
	}
	return table
}()

func lowLane(sums uint64) uint8  { return biasedBytes[uint32(sums)>>weightBits] }
func highLane(sums uint64) uint8 { return biasedBytes[sums>>(32+weightBits)] }

// apply filters down each of src's columns. Its first row is source pixel t.start.
func (t *taps) apply(dst grid, src []uint8, stride, columns int) {
	weights, pix, step := t.weights, dst.pix, dst.carried
	for i, span := range t.spans {
		rows, own := src[(span.first-t.start)*stride:], weights[:span.count]
		weights = weights[span.count:]
		at, x := dst.origin+i*dst.filtered, 0
		for ; x+8 <= columns; x, at = x+8, at+8*step {
			a, b, c, d := weighEight(rows[x:], stride, own)
			pix[at], pix[at+step], pix[at+2*step], pix[at+3*step] = lowLane(a), lowLane(b), lowLane(c), lowLane(d)
			pix[at+4*step], pix[at+5*step], pix[at+6*step], pix[at+7*step] = highLane(a), highLane(b), highLane(c), highLane(d)
		}
		for ; x < columns; x, at = x+1, at+step {
			total := uint64(sumBias)
			for k, weight := range own {
				total += uint64(rows[k*stride+x]) * uint64(weight)
			}
			pix[at] = lowLane(total)
		}
	}
}

// weighEight sums eight columns with four multiplications a row: each word has two 32-bit lanes,
// for columns k and k+4.
func weighEight(rows []uint8, stride int, weights []int32) (a, b, c, d uint64) {
	const lanes = 1<<32 + 1
	a, b, c, d = sumBias*lanes, sumBias*lanes, sumBias*lanes, sumBias*lanes
	at := 0
	for _, weight := range weights {
		eight, w := binary.LittleEndian.Uint64(rows[at:at+8]), uint64(weight)
		a += (eight & (0xff * lanes)) * w
		b += (eight >> 8 & (0xff * lanes)) * w
		c += (eight >> 16 & (0xff * lanes)) * w
		d += (eight >> 24 & (0xff * lanes)) * w
		at += stride
	}
	return a, b, c, d
}

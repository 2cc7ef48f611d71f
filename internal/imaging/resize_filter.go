package imaging

import (
	"math"
	"sync"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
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

// margin counts the source pixels at either end that no filter reads.
func (w window) margin() int {
	scale := float64(w.source) / float64(w.resized)
	dropped := min(w.first, w.resized-w.count-w.first)
	return max(int(float64(dropped)*scale-Bicubic.radius()*max(scale, 1)), 0)
}

// taps lists, for each pixel of a window, the source pixels that make it and their weights.
type taps struct {
	start, end int // the source pixels that are read at all
	spans      []span
	weights    []int32
	exact      []float64
	line       []uint8
}

type span struct{ first, count int }

// plan computes the taps for a plane that is stored shrink times smaller than the picture. Such a
// plane is in effect enlarged linearly first, as libjpeg does with chroma.
func (t *taps) plan(filter Filter, w window, shrink int) {
	scale := float64(w.source) / float64(w.resized)
	stretch := max(scale, 1)
	support, weightAt := filter.radius()*stretch, triangle
	if filter == Bicubic {
		weightAt = catmullRom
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
			weight := weightAt(math.Abs(float64(pixel)+0.5-centre) / stretch)
			place := inPlane(pixel)
			share := place - float64(int(place))
			t.exact[int(place)-first] += weight * (1 - share)
			t.exact[int(place)-first+1] += weight * share
			total += weight
		}
		// Rounding the running sum makes the weights add up to exactly one.
		running, given, unit := 0.0, int32(0), (1<<kernel.WeightBits)/total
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

// kernels give the same result on every instruction set. It is for the back end to report a wrong CNN_ISA.
var kernels = sync.OnceValue(func() *kernel.Set {
	set, _ := dispatch.Best()
	return set
})

// apply filters down each of src's columns. Its first row is source pixel t.start.
func (t *taps) apply(dst grid, src []uint8, stride, columns int) {
	t.line = grow(t.line, columns)
	weights, pix, step := t.weights, dst.pix, dst.carried
	for i, span := range t.spans {
		kernels().ResampleRow(&kernel.Resample{Out: t.line, In: src[(span.first-t.start)*stride:], Weights: weights[:span.count], Stride: stride})
		weights = weights[span.count:]
		at := dst.origin + i*dst.filtered
		for _, level := range t.line {
			pix[at] = level
			at += step
		}
	}
}

package imaging

import (
	"math"
	"sync"

	"github.com/cnn/cnn/internal/imaging/scratch"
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

// at is a triangle, or the Catmull-Rom spline.
func (f Filter) at(distance float64) float64 {
	switch {
	case f != Bicubic:
		return max(1-distance, 0)
	case distance < 1:
		return (1.5*distance-2.5)*distance*distance + 1
	}
	return min(((-0.5*distance+2.5)*distance-4)*distance+2, 0)
}

// window describes one axis: source pixels become resized pixels, of which count are kept from first on.
type window struct{ source, resized, first, count int }

func (w window) whole() bool { return w.source == w.resized && w.count == w.resized }

// axis is all that decides the taps along one side of a plane, as it is stored.
type axis struct {
	window
	filter        Filter
	scale, shrink int // the picture's and the plane's
	mirrored      bool
}

// taps lists, for each pixel of a window, the plane's samples that make it and their weights.
type taps struct {
	axis
	start, end int     // the samples that are read at all
	firsts     []int32 // [count], from start
	weights    []int32 // [count,each]
	each       int

	// Only plan uses these.
	spans            []span
	packed           []int32
	exact, sharpened []float64
}

type span struct{ first, count int }

// tapsCache has the taps that were used last, most recent first. A camera's frames are all of one size.
type tapsCache [8]*taps

// of returns taps that are valid until as many others have been asked for as the cache holds.
func (c *tapsCache) of(a axis) *taps {
	i := 0
	for i < len(c)-1 && c[i] != nil && c[i].axis != a {
		i++
	}
	t := c[i]
	if t == nil {
		t = new(taps)
	}
	if t.axis != a {
		t.plan(a)
	}
	copy(c[1:], c[:i])
	c[0] = t
	return t
}

func (t *taps) plan(a axis) {
	t.axis, t.spans, t.packed = a, t.spans[:0], t.packed[:0]
	t.start, t.end, t.each = a.source, 0, 0
	for i := range a.count {
		pixel := a.first + i
		if a.mirrored {
			pixel = a.resized - 1 - pixel
		}
		s := t.round(t.weigh(pixel))
		t.spans = append(t.spans, s)
		t.start, t.end, t.each = min(t.start, s.first), max(t.end, s.first+s.count), max(t.each, s.count)
	}
	// The kernel wants as many taps for each pixel, so zeros fill the rest.
	t.firsts, t.weights = scratch.Resize(t.firsts, a.count), scratch.Resize(t.weights, a.count*t.each)
	clear(t.weights)
	packed := t.packed
	for i, s := range t.spans {
		first := min(s.first, t.end-t.each)
		t.firsts[i] = int32(first - t.start)
		copy(t.weights[i*t.each+s.first-first:], packed[:s.count])
		packed = packed[s.count:]
	}
}

// weigh gives the weights of a resized pixel, from the plane's sample first on, and their sum. A plane
// that is smaller than the picture is in effect enlarged linearly first, as libjpeg does with chroma.
func (t *taps) weigh(resized int) (first int, weights []float64, total float64) {
	ratio, shrink := float64(t.source)/float64(t.resized), t.scale*t.shrink
	stretch, centre := max(ratio, 1), (float64(resized)+0.5)*ratio
	support := t.filter.radius() * stretch
	low, high := max(int(centre-support+0.5), 0), min(int(centre+support+0.5), t.source)
	weightOf := func(pixel int) float64 { return t.filter.at(math.Abs(float64(pixel)+0.5-centre) / stretch) }
	if shrink == 1 {
		t.exact = scratch.Resize(t.exact, high-low)
		for i := range t.exact {
			t.exact[i] = weightOf(low + i)
			total += t.exact[i]
		}
		return low, t.exact, total
	}

	last, perPixel := (t.source-1)/shrink, 1/float64(shrink)
	inPlane := func(pixel int) float64 { return min(max((float64(pixel)+0.5)*perPixel-0.5, 0), float64(last)) }
	first = max(int(inPlane(low))-1, 0) // one more at each end, for sharpening
	count := min(int(inPlane(high-1))+2, last) - first + 1
	t.exact = scratch.Resize(t.exact, count+1)
	clear(t.exact)
	for pixel := low; pixel < high; pixel++ {
		weight, place := weightOf(pixel), inPlane(pixel)
		share := place - float64(int(place))
		t.exact[int(place)-first] += weight * (1 - share)
		t.exact[int(place)-first+1] += weight * share
		total += weight
	}
	if t.scale == 1 {
		return first, t.exact[:count], total
	}
	return first, t.sharpen(t.exact[:count]), total
}

// sharpen makes up for the blur of decoding at reduced scale, which averages boxes of pixels, and of enlarging those
// linearly. A strength of 1/8 would cancel their variance; a little more comes nearest to a photo resized from full size.
func (t *taps) sharpen(weights []float64) []float64 {
	const strength = 0.15
	t.sharpened = scratch.Resize(t.sharpened, len(weights))
	for i, weight := range weights {
		t.sharpened[i] = weight + strength*(2*weight-weights[max(i-1, 0)]-weights[min(i+1, len(weights)-1)])
	}
	return t.sharpened
}

// round appends weights to t.packed in fixed point, less the zeros at either end.
// Rounding the running sum makes them add up to exactly one.
func (t *taps) round(first int, weights []float64, total float64) span {
	running, given, unit, begin := 0.0, int32(0), (1<<kernel.WeightBits)/total, len(t.packed)
	count := 0
	for _, weight := range weights {
		running += weight
		rounded := int32(math.Floor(running*unit + 0.5))
		if rounded == 0 && count == 0 {
			first++
			continue
		}
		if t.packed = append(t.packed, rounded-given); rounded != given {
			count = len(t.packed) - begin
		}
		given = rounded
	}
	t.packed = t.packed[:begin+count]
	return span{first, count}
}

// kernels give the same result on every instruction set. It is for the back end to report a wrong CNN_ISA.
var kernels = sync.OnceValue(func() *kernel.Set {
	set, _ := dispatch.Best()
	return set
})

// apply filters down so many of src's columns, into [count,columns]. Its first row is sample t.start.
func (t *taps) apply(dst, src []uint8, stride, columns int) {
	kernels().Resample(&kernel.Resample{
		Out: dst, OutStride: columns, In: src, InStride: stride, Firsts: t.firsts, Weights: t.weights, Taps: t.each, Columns: columns,
	})
}

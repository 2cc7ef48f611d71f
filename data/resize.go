package data

import (
	"slices"
	"sync"
)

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
	unchanged := x.whole() && y.whole() && pic.orientation == (orientation{})
	if first := planes[0]; unchanged && first.step == stored && first.shrinkX == 1 {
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

// load decodes an example and returns its pixels as p sizes them, valid until r is used again.
func (r *resizer) load(example *Example, p Preprocess) ([]uint8, error) {
	r.loaded = grow(r.loaded, p.Len())
	err := example.view(p, func(pic *picture) { r.fit(r.loaded, pic, p) })
	return r.loaded, err
}

// fit does all of p but its scaling: dst gets grey or RGB bytes, [H,W,C].
func (r *resizer) fit(dst []uint8, pic *picture, p Preprocess) {
	x, y := p.windows(pic.size())
	pixels := r.resize(pic, x, y, p.Filter, p.Channels)
	row := x.count * p.Channels
	if p.LightOnDark {
		if paper, ok := paperLevel(pixels, row, p.Channels); ok {
			negate(pixels, paper)
		}
	}
	if len(pixels) == len(dst) {
		copy(dst, pixels)
		return
	}
	clear(dst)
	left, top := (p.Width-x.count)/2, (p.Height-y.count)/2
	for i := range y.count {
		copy(dst[((top+i)*p.Width+left)*p.Channels:], pixels[i*row:][:row])
	}
}

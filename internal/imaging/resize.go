package imaging

import "slices"

// Resizing is a separable convolution in fixed point: one pass down the columns and one across the rows.

// Resizer holds the working memory of one resize at a time. The zero value is ready.
type Resizer struct {
	across, down                 taps
	firstPass, planar, converted []uint8
	rgb, chroma, transposed      []uint8 // for inPillowOrder
}

func grow[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }

// Scale returns the whole picture, upright, at a size of its own: [height,width,channels], valid until r is used again.
func (r *Resizer) Scale(pic *Picture, width, height, channels int) []uint8 {
	x, y := Target{Width: width, Height: height}.windows(pic.Size())
	return r.resize(pic, x, y, Bilinear, channels)
}

// resize returns the upright picture's window as grey or RGB bytes, [y.count,x.count,channels],
// valid until r is used again.
func (r *Resizer) resize(source *Picture, x, y window, filter Filter, channels int) []uint8 {
	pic := r.inPillowOrder(*source, x, y, channels)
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
		r.firstPass = grow(r.firstPass, columns*y.count)
		corner := r.down.start*plane.stride + r.across.start*plane.step
		r.down.apply(grid{pix: r.firstPass, filtered: 1, carried: y.count}, plane.pix[corner:], plane.stride, columns)
		for c := range stored / len(planes) {
			r.across.apply(out, r.firstPass[c*y.count:], plane.step*y.count, y.count)
			out.origin++
		}
	}
	return r.convert(pic.space, stored, channels)
}

// Fit fills dst with the picture as the target describes it.
func (r *Resizer) Fit(dst []uint8, pic *Picture, target Target) {
	x, y := target.windows(pic.Size())
	pixels := r.resize(pic, x, y, target.Filter, target.Channels)
	row := x.count * target.Channels
	if target.LightOnDark {
		if background, ok := LightBackground(pixels, row, target.Channels); ok {
			invert(pixels, background)
		}
	}
	if len(pixels) == len(dst) {
		copy(dst, pixels)
		return
	}
	clear(dst)
	left, top := (target.Width-x.count)/2, (target.Height-y.count)/2
	for i := range y.count {
		copy(dst[((top+i)*target.Width+left)*target.Channels:], pixels[i*row:][:row])
	}
}

// Resizing is a separable convolution in fixed point, with one pass along each axis. The kernel filters
// down columns, where neighbouring bytes share their weights, so the other pass transposes before and after.

package imaging

import (
	"image"

	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/kernel"
)

// Pretrained networks learnt from libjpeg and Pillow, and on doubtful pictures even the order of
// rounding changes their answer. So a picture is resized in the same steps as there: colours are
// converted first, and rows are filtered before columns. Only a picture that shrinks to under
// 1/shortcutRatio of its decoded area, where this would be most of the work, is resized as it is stored.
const shortcutRatio = 8

// Resizer holds the working memory of one resize at a time. The zero value is ready.
type Resizer struct {
	taps                 tapsCache
	converted            []uint8    // [H,W,C] in grey or RGB: the picture, and at last the result
	enlarged             [4][]uint8 // a row of each of its planes
	strip, filteredStrip []uint8    // a few rows, transposed
	firstPass, planar    []uint8    // [C,H,W] after each pass
}

// Scale returns the whole picture, upright, at a size of its own: [height,width,channels], valid until r is used again.
func (r *Resizer) Scale(pic *Picture, width, height, channels int) []uint8 {
	x, y := Target{Width: width, Height: height}.windows(pic.Size())
	return r.resize(*pic, x, y, Bilinear, channels)
}

// Fit fills dst with the picture as the target describes it.
func (r *Resizer) Fit(dst []uint8, pic *Picture, target Target) {
	x, y := target.windows(pic.Size())
	pixels := r.resize(*pic, x, y, target.Filter, target.Channels)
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

// resize returns the upright picture's window as grey or RGB bytes, [y.count,x.count,channels],
// valid until r is used again.
func (r *Resizer) resize(pic Picture, x, y window, filter Filter, channels int) []uint8 {
	if pic.space == yCbCrSpace && channels == 1 {
		pic.space = greySpace
	}
	if x.whole() && y.whole() && pic.scale == 1 && pic.orientation == (orientation{}) && pic.channels() == channels {
		return r.scaledPixels(&pic)
	}
	size := pic.scaledSize()
	asPillow := float64(size.X)*float64(size.Y) < shortcutRatio*float64(x.resized)*float64(y.resized)
	if pic.orientation.transposed {
		x, y = y, x
	}
	across := axis{window: x, filter: filter, scale: pic.scale, shrink: 1, mirrored: pic.orientation.mirrorX}
	down := axis{window: y, filter: filter, scale: pic.scale, shrink: 1, mirrored: pic.orientation.mirrorY}
	if pic.space.hasInks() || asPillow && pic.space == yCbCrSpace {
		columns, rows := r.taps.of(across), r.taps.of(down)
		pixels := r.convert(&pic, image.Rect(columns.start, rows.start, columns.end, rows.end))
		pic.space, pic.planes[0] = rgbSpace, plane{pixels, 3 * size.X, 3, 1, 1}
	}

	area := x.count * y.count
	r.planar = scratch.Resize(r.planar, pic.channels()*area)
	for c, p := range pic.planes[:pic.channels()/pic.planes[0].channels()] {
		across.shrink, down.shrink = p.shrinkX, p.shrinkY
		r.filterPlane(r.planar[c*area:], p, r.taps.of(across), r.taps.of(down), asPillow && !pic.orientation.transposed)
	}
	if !pic.orientation.transposed {
		return r.pack(r.planar, pic.space, channels)
	}
	r.firstPass = scratch.Resize(r.firstPass, len(r.planar)) // It is free again.
	for at := 0; at < len(r.planar); at += area {
		transpose(r.firstPass[at:], y.count, r.planar[at:], x.count, y.count, x.count)
	}
	return r.pack(r.firstPass, pic.space, channels)
}

// filterPlane makes both passes, and writes the plane's channels as [C,H,W].
func (r *Resizer) filterPlane(dst []uint8, p plane, across, down *taps, rowsFirst bool) {
	width, height := across.count, down.count
	p.pix = p.pix[down.start*p.stride+across.start*p.step:]
	if !rowsFirst {
		columns := (across.end - across.start) * p.step
		r.firstPass = scratch.Resize(r.firstPass, height*columns)
		down.apply(r.firstPass, p.pix, p.stride, columns)
		p.pix, p.stride = r.firstPass, columns
		r.filterRows(dst, p, height, across)
		return
	}
	rows := down.end - down.start
	r.firstPass = scratch.Resize(r.firstPass, p.channels()*rows*width)
	r.filterRows(r.firstPass, p, rows, across)
	for c := range p.channels() {
		down.apply(dst[c*height*width:], r.firstPass[c*rows*width:], width, width)
	}
}

// filterRows filters along each row of a plane, and writes its channels as [C,rows,W]. It takes a strip of rows
// at a time, which stays in the cache.
func (r *Resizer) filterRows(dst []uint8, p plane, rows int, across *taps) {
	const strip = kernel.VectorBytes
	columns, width, height := (across.end-across.start)*p.step, across.count, min(rows, strip)
	r.strip, r.filteredStrip = scratch.Resize(r.strip, columns*strip), scratch.Resize(r.filteredStrip, width*strip)
	for y := 0; y < rows; y += strip {
		top := min(y, rows-height) // The last strip overlaps the one before it.
		transpose(r.strip, strip, p.pix[top*p.stride:], p.stride, height, columns)
		for c := range p.channels() {
			across.apply(r.filteredStrip, r.strip[c*strip:], p.step*strip, strip)
			transpose(dst[(c*rows+top)*width:], width, r.filteredStrip, strip, width, height)
		}
	}
}

// transpose takes so many rows and columns of src.
func transpose(dst []uint8, dstStride int, src []uint8, srcStride, rows, columns int) {
	kernels().Transpose(&kernel.Transpose{Out: dst, OutStride: dstStride, In: src, InStride: srcStride, Rows: rows, Columns: columns})
}

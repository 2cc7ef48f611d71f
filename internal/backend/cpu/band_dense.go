package cpu

import "github.com/cnn/cnn/internal/kernel"

// stageDense gives a block's band with no spare channels, and some zeros after it.
func (b *band) stageDense(w *worker, at block, f kernel.Format) []float32 {
	inside, above, rows := b.locate(at, 0, w.Lanes)
	all := kernel.View{Pixel: b.in.C, Row: b.width * b.in.C}
	vectors := kernel.Extent{Rows: 1, Pixels: ceilDiv(((at.images-1)*b.pitch()+rows)*all.Row, w.Lanes) + 1, Channels: w.Lanes}
	all.Data = w.takeView(vectors).Data
	clear(all.Data)
	for image := 0; image < at.images && inside.Rows > 0; image, inside.row = image+1, inside.row+b.in.H {
		to := all.From(image*b.pitch()+above, b.before[1], 0)
		if raw, is := b.source.(input); is {
			raw.copyTo(w, to, inside)
		} else {
			b.squeeze(w, to, inside)
		}
	}
	if f == floats {
		return all.Data
	}
	narrow := w.takeViewIn(f, vectors)
	w.Map(kernel.Copy, &kernel.Map{Extent: vectors, Out: narrow, X: packed(all.Data, vectors)})
	return narrow.Data
}

// squeeze copies each pixel as a whole vector, which the next partly overwrites, and clears what the last ones leave.
func (b *band) squeeze(w *worker, to kernel.View, at region) {
	used, gap := w.used, min((b.width-b.in.W)*b.in.C, w.Lanes)
	w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: to, X: w.read(b.source, at)})
	for row := 0; row < at.Rows-1 && gap > 0; row++ {
		clear(to.From(row, b.in.W, 0).Data[:gap])
	}
	clear(to.From(at.Rows-1, b.in.W, 0).Data[:w.Lanes])
	w.used = used
}

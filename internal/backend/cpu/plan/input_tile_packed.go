// Padded input tiles with packed channels, for inputs such as RGB: [N,H,W,Depth] -> [images,rows,Width*C].

package plan

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/kernel"
)

// StagePacked gives a block's tile with no spare channels, and some zeros after it.
func (t *InputTile) StagePacked(w *Worker, at Block, f kernel.Format) []float32 {
	inside, above, rows := t.Locate(at, 0, w.Lanes)
	all := kernel.View{Pixel: t.In.C, Row: t.Width * t.In.C}
	vectors := kernel.Extent{Rows: 1, Pixels: ints.CeilDiv(((at.Images-1)*t.Pitch()+rows)*all.Row, w.Lanes) + 1, Channels: w.Lanes}
	all.Data = w.TakeView(FP32, vectors).Data
	clear(all.Data)
	for image := 0; image < at.Images && inside.Rows > 0; image, inside.Row = image+1, inside.Row+t.In.H {
		to := all.From(image*t.Pitch()+above, t.Before[1], 0)
		if raw, is := t.X.(Input); is {
			raw.copyTo(w, to, inside)
		} else {
			t.packChannels(w, to, inside)
		}
	}
	if f == FP32 {
		return all.Data
	}
	narrow := w.TakeView(f, vectors)
	w.Map(kernel.Copy, &kernel.Map{Extent: vectors, Out: narrow, X: Contiguous(all.Data, vectors)})
	return narrow.Data
}

// packChannels copies each pixel as a whole vector, which the next partly overwrites, and clears what the last ones leave.
func (t *InputTile) packChannels(w *Worker, to kernel.View, at Region) {
	mark, gap := w.Mark(), min((t.Width-t.In.W)*t.In.C, w.Lanes)
	w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: to, X: w.Read(t.X, at)})
	for row := 0; row < at.Rows-1 && gap > 0; row++ {
		clear(to.From(row, t.In.W, 0).Data[:gap])
	}
	clear(to.From(at.Rows-1, t.In.W, 0).Data[:w.Lanes])
	w.Release(mark)
}

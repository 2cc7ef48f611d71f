// Space-to-depth. A convolution with a stride of two is one without a stride, and with half the kernel,
// over an input whose squares of four pixels are made one pixel each: [N,H,W,C] -> [N,H/2,W/2,4C].
// In that form Winograd's method applies.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

type spaceToDepth struct {
	inner everyPass // for that form
}

func (c Spec) suitsSpaceToDepth(t plan.Target) bool {
	const mostWeights = 1 << 15 // in a tap. Transformed, they take 256 times that, and more would gain little for it.
	plain := c.Stride == [2]int{2, 2} && c.TapStep(0) == 1 && c.TapStep(1) == 1 && c.filter.groups == 1
	return plain && (c.RawInput || c.In.C%t.Kernels.Lanes == 0) && c.In.C*c.Out.C <= mostWeights
}

// afterSpaceToDepth gives that form.
func (c Spec) afterSpaceToDepth(t plan.Target) Spec {
	c.Window = graph.Window{Kernel: [2]int{ints.CeilDiv(c.Kernel[0], 2), ints.CeilDiv(c.Kernel[1], 2)}, Stride: [2]int{1, 1}}
	c.In, c.RawInput = graph.Shape{H: c.Out.H + c.Kernel[0] - 1, W: c.Out.W + c.Kernel[1] - 1, C: 4 * c.In.C}, false
	c.filter = newFilter(t, c.Kernel[0]*c.Kernel[1], c.In.C, c.Out.C, 1)
	return c
}

// rowsOf gives, for each row of the panels of the form u, the row of c's that it repeats, or -1.
func (spaceToDepth) rowsOf(c, u Spec) (rows []int) {
	for tap := range u.filter.taps {
		for pixel := range 4 {
			y, x := tap/u.Kernel[1]*2+pixel/2, tap%u.Kernel[1]*2+pixel%2
			for channel := range c.In.C {
				rows = append(rows, c.weightRow(y, x*c.In.C+channel))
			}
		}
	}
	return rows
}

func (a spaceToDepth) forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy {
	u := c.afterSpaceToDepth(b.Target)
	rows := a.rowsOf(c, u)
	shifted := w.derive(b, "shift weights", u.filter, func(_ *plan.Worker, src, dst []float32, t panel) {
		gatherRows(dst[t.offset:], t.width, w.columns(src, t), t.width, rows, t.width)
	})
	return a.inner.forward(b, u, newStackedPixels(b.Target, c, x, u.In), shifted, e)
}

// weightGradient sums that of the form, and picks the convolution's own out of it.
func (a spaceToDepth) weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, g Gradients) {
	u := c.afterSpaceToDepth(b.Target)
	sums := plan.Allocate(u.filter.size)
	a.inner.weightGradient(b, u, newStackedPixels(b.Target, c, x, u.In), dy, Gradients{sums, g.Bias})
	rows := make([]int, c.filter.taps*c.In.C)
	for i, row := range a.rowsOf(c, u) {
		if row >= 0 {
			rows[row] = i
		}
	}
	b.Serial("shift gradient", func(*plan.Worker) {
		for _, t := range c.filter.panels {
			gatherRows(g.Weight[t.offset:], t.width, u.filter.columns(sums, t), t.width, rows, t.width)
		}
	})
}

// stackedPixels is the lazy tensor whose channels are those of two pixels, and then of the two below them.
type stackedPixels struct {
	tile *plan.InputTile
	rows plan.Blend
}

func newStackedPixels(t plan.Target, c Spec, x plan.Lazy, shape graph.Shape) *stackedPixels {
	tile := plan.TileUnder(graph.Window{Kernel: c.Stride, Stride: c.Stride, Before: c.Before}, x, c.In, shape)
	tile.Padded = true
	return &stackedPixels{tile, t.NewBlend(2*c.In.C, shape.C)}
}

func (s *stackedPixels) Read(w *plan.Worker, at plan.Region, spare kernel.View) kernel.View {
	mark, height, channels := w.Mark(), s.tile.Grid[0], s.tile.In.C
	pair, row := 2*channels, s.tile.Width*channels
	for part := range at.ByImage(height) {
		block := plan.Block{Image: part.Row / height, Images: 1, Row: part.Row % height, Rows: part.Rows}
		var x []float32
		if channels%w.Lanes == 0 {
			x = s.tile.Stage(w, block, 0, channels, plan.FP32).Data
		} else {
			x = s.tile.StagePacked(w, block, plan.FP32)
		}
		upper := kernel.View{Data: x[at.Channel:], Pixel: pair, Row: 2 * row}
		lower := kernel.View{Data: x[row-pair+at.Channel:], Pixel: pair, Row: 2 * row} // so that its pair comes second
		s.rows.Apply(w, spare.From(part.Row-at.Row, 0, 0), upper, lower, part)
		w.Release(mark)
	}
	return spare
}

func (s *stackedPixels) Buffers(list []*plan.Buffer) []*plan.Buffer { return s.tile.X.Buffers(list) }

// A pool's gradient as a lazy tensor, which scatters each window's back to its pixels: [N,OH,OW,C] -> [N,H,W,C].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type poolGradient struct {
	*pool
	dy plan.Lazy
}

func (p *poolGradient) Read(w *plan.Worker, at plan.Region, spare kernel.View) kernel.View {
	for part := range at.ByImage(p.in.H) {
		mark := w.Mark()
		p.scatter(w, part, spare.From(part.Row-at.Row, 0, 0))
		w.Release(mark)
	}
	return spare
}

// scatter computes some rows of one image, from every window that touches them.
func (p *poolGradient) scatter(w *plan.Worker, at plan.Region, dx kernel.View) {
	// Rows are counted from the top of the padding.
	image, top := at.Row/p.in.H, at.Row%p.in.H+p.Before[0]
	first, end := ints.CeilDiv(max(top-p.Kernel[0]+1, 0), p.Stride[0]), min((top+at.Rows-1)/p.Stride[0]+1, p.out.H)
	if first >= end {
		w.Fill(dx, at.Extent, 0)
		return
	}
	above := max(top-first*p.Stride[0], 0)
	all := kernel.Extent{Rows: above + max(at.Rows, p.tile.Covered(0, end)-top), Pixels: p.tile.Width, Channels: at.Channels}
	sums := dx
	if all != at.Extent {
		sums = w.TakeView(plan.FP32, all)
	}
	w.Fill(sums, all, 0)

	from := plan.Region{Extent: kernel.Extent{Rows: end - first, Pixels: p.out.W, Channels: at.Channels}, Row: image*p.out.H + first, Channel: at.Channel}
	args := p.arguments(w, from)
	if p.clipped {
		args.X = w.TakeView(plan.FP32, from.Extent)
		w.ReadInto(args.X, p.dy, from)
		p.correctEdges(args.X, from)
	} else {
		args.X = w.Read(p.dy, from)
	}
	args.Out, args.Taps = p.windows(w, sums.From(first*p.Stride[0]-top+above, 0, 0))
	w.Map(p.backward, &args)
	if all != at.Extent {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: dx, X: sums.From(above, p.Before[1], 0)})
	}
}

func (p *poolGradient) Buffers(list []*plan.Buffer) []*plan.Buffer {
	if p.indices != nil {
		list = p.indices.Buffers(list)
	}
	return p.dy.Buffers(list)
}

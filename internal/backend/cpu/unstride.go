package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// A convolution with a stride of two is one without a stride, and with half the kernel, over an input
// whose squares of four pixels are made one pixel each. In that form Winograd's method applies.

func (p *planner) canUnstride(c conv) bool {
	const mostWeights = 1 << 15 // in a tap. Transformed, they take 256 times that, and more would gain little for it.
	_, raw := c.x.(input)
	plain := c.Stride == [2]int{2, 2} && c.TapStep(0) == 1 && c.TapStep(1) == 1 && c.weights.groups == 1
	return plain && (raw || c.in.C%p.kernels.Lanes == 0) && c.in.C*c.out.C <= mostWeights
}

// unstride gives that form, with weights that have no values yet.
func (p *planner) unstride(c conv) conv {
	u := conv{Window: graph.Window{Kernel: [2]int{ceilDiv(c.Kernel[0], 2), ceilDiv(c.Kernel[1], 2)}, Stride: [2]int{1, 1}}, out: c.out}
	u.in = graph.Shape{H: c.out.H + u.Kernel[0] - 1, W: c.out.W + u.Kernel[1] - 1, C: 4 * c.in.C}
	u.weights = weights{filter: p.newFilter(u.Kernel[0]*u.Kernel[1], u.in.C, c.out.C, 1), changes: c.weights.changes}
	q := &quads{band: bandUnder(graph.Window{Kernel: c.Stride, Stride: c.Stride, Before: c.Before}, c.x, c.in, u.in)}
	depth := p.depth(u.in.C)
	q.padded, q.upper, q.lower, q.zeros = true, allocate(depth), allocate(depth), allocate(depth)
	for i := range 2 * c.in.C {
		q.upper[i], q.lower[2*c.in.C+i] = 1, 1
	}
	u.x = q
	return u
}

// unstridedRows gives, for each row of u's panels, the row of c's that it repeats, or -1.
func unstridedRows(c, u conv) (rows []int) {
	for tap := range u.weights.taps {
		for pixel := range 4 {
			y, x := tap/u.Kernel[1]*2+pixel/2, tap%u.Kernel[1]*2+pixel%2
			for channel := range c.in.C {
				rows = append(rows, c.weightRow(y, x*c.in.C+channel))
			}
		}
	}
	return rows
}

// unstrideForward gives the form with its weights.
func (p *planner) unstrideForward(c conv) conv {
	u := p.unstride(c)
	rows := unstridedRows(c, u)
	u.weights = p.derive("shift weights", c.weights, u.weights.filter, func(_ *worker, from, to []float32, t panel) {
		gatherRows(to[t.offset:], t.width, c.weights.columns(from, t), t.width, rows, t.width)
	})
	return u
}

// unstrideGradient sums the form's weight gradient, and picks the convolution's own out of it.
func (p *planner) unstrideGradient(c conv, tile scheme, dy source, weight, bias *parameter) {
	u := p.unstride(c)
	sums := allocate(u.weights.filter.size)
	p.sumShards(p.winogradGradient(u, tile, dy, &parameter{slots: [backend.Slots][]float32{backend.Weight: sums, backend.Gradient: sums}}, bias))
	rows := make([]int, c.weights.taps*c.in.C)
	for i, row := range unstridedRows(c, u) {
		if row >= 0 {
			rows[row] = i
		}
	}
	p.serial("shift gradient", func(*worker) {
		for _, t := range c.weights.panels {
			gatherRows(weight.slots[backend.Gradient][t.offset:], t.width, u.weights.columns(sums, t), t.width, rows, t.width)
		}
	})
}

// quads is the source whose channels are those of two pixels, and then of the two below them.
type quads struct {
	*band
	upper, lower, zeros []float32 // 1 for the channels of each row
}

func (q *quads) read(w *worker, at region, spare kernel.View) kernel.View {
	used, pair, c := w.used, 2*q.in.C, at.channel
	for part := range at.byImage(q.grid[0]) {
		b, row := block{part.row / q.grid[0], 1, part.row % q.grid[0], part.Rows}, q.width*q.in.C
		var x []float32
		if q.in.C%w.Lanes == 0 {
			x = q.stage(w, b, 0, q.in.C, floats).Data
		} else {
			x = q.stageDense(w, b, floats)
		}
		// The pairs need not be whole vectors, so they are blended, by the routine that weighs two views.
		w.Activated(kernel.Backprop, kernel.Identity, &kernel.Map{
			Extent: part.Extent, Out: spare.From(part.row-at.row, 0, 0),
			X: kernel.View{Data: x[c:], Pixel: pair, Row: 2 * row}, Y: kernel.View{Data: x[row-pair+c:], Pixel: pair, Row: 2 * row},
			A: q.lower[c:], B: q.upper[c:], C: q.zeros, Scale: q.zeros, Shift: q.zeros,
		})
		w.used = used
	}
	return spare
}

func (q *quads) buffers(list []*buffer) []*buffer { return q.source.buffers(list) }

package cpu

import "github.com/cnn/cnn/internal/kernel"

// combination is the sum or the product of two sources of one shape.
type combination struct {
	op   kernel.MapOp
	x, y source
}

func sumOf(x, y source) source     { return &combination{kernel.Add, x, y} }
func productOf(x, y source) source { return &combination{kernel.Multiply, x, y} }

func (c *combination) read(w *worker, at region, spare kernel.View) kernel.View {
	used := w.used
	w.Map(c.op, &kernel.Map{Extent: at.Extent, Out: spare, X: w.readVia(spare, c.x, at), Y: w.read(c.y, at)})
	w.used = used
	return spare
}

func (*combination) isMapped() {}

func (c *combination) buffers(list []*buffer) []*buffer { return c.y.buffers(c.x.buffers(list)) }

// sum stores its gradient, and at least every other result. Otherwise each would be recomputed along a
// whole chain of residual blocks. The results that are not stored save a sixth of such a network's memory.
func (p *planner) sum(x, y *value) *value {
	format, out := p.compact(x.shape), sumOf(x.source, y.source)
	if !p.Learns[p.at] || holdsSum(x.source) || holdsSum(y.source) {
		out = p.storeAs(format, out, x.shape)
	}
	return &value{source: out, shape: x.shape, back: func(dy source) {
		stored := p.storeAs(format, dy, x.shape)
		x.receive(func() source { return stored })
		y.receive(func() source { return stored })
	}}
}

// holdsSum reports whether reading a source computes a sum.
func holdsSum(s source) bool {
	switch s := s.(type) {
	case *pointwise:
		return holdsSum(s.x)
	case *combination:
		return s.op == kernel.Add || holdsSum(s.x) || holdsSum(s.y)
	}
	return false
}

func (p *planner) multiply(x, y *value) *value {
	if x.shape == y.shape {
		return &value{source: p.store(productOf(x.source, y.source), x.shape), shape: x.shape, back: func(dy source) {
			x.receive(func() source { return p.store(productOf(dy, y.source), x.shape) })
			y.receive(func() source { return p.store(productOf(dy, x.source), x.shape) })
		}}
	}
	gate := &broadcast{p.store(y.source, y.shape), x.shape.H}
	return &value{source: productOf(x.source, gate), shape: x.shape, back: func(dy source) {
		x.receive(func() source { return productOf(dy, gate) })
		y.receive(func() source { return p.sumImages(productOf(dy, x.source), x.shape, 1) })
	}}
}

// broadcast repeats each image's vector at all its pixels.
type broadcast struct {
	*tensor
	height int
}

func (b *broadcast) read(w *worker, at region, spare kernel.View) kernel.View {
	for part := range at.byImage(b.height) {
		vector := kernel.View{Data: b.view(w, region{row: part.row / b.height, channel: at.channel}).Data}
		if part == at {
			return vector
		}
		w.Map(kernel.Copy, &kernel.Map{Extent: part.Extent, Out: spare.From(part.row-at.row, 0, 0), X: vector})
	}
	return spare
}

package cpu

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// pointwise is the source activation(scale·x + shift), with a scale and a shift for each channel.
type pointwise struct {
	x            source
	activation   kernel.Activation
	scale, shift []float32
}

func (p *planner) newPointwise(x source, channels int, f kernel.Activation) *pointwise {
	return &pointwise{x, f, filled(p.depth(channels), 1), allocate(p.depth(channels))}
}

func (p *pointwise) read(w *worker, at region, spare kernel.View) kernel.View {
	p.apply(w, spare, w.readVia(spare, p.x, at), at)
	return spare
}

func (*pointwise) isMapped() {}

func (p *pointwise) apply(w *worker, out, x kernel.View, at region) {
	w.Activated(kernel.Activate, p.activation, &kernel.Map{
		Extent: at.Extent, Out: out, X: x, Scale: p.scale[at.channel:], Shift: p.shift[at.channel:],
	})
}

func (p *pointwise) buffers(list []*buffer) []*buffer { return p.x.buffers(list) }

// backprop is the gradient by a pointwise's input: a·dy·activation' + b·x + c for each channel.
type backprop struct {
	forward *pointwise
	dy      source
	a, b, c []float32
}

func (p *pointwise) backprop(dy source) *backprop {
	return &backprop{p, dy, p.scale, allocate(len(p.scale)), allocate(len(p.scale))}
}

func (b *backprop) read(w *worker, at region, spare kernel.View) kernel.View {
	used, f, c := w.used, b.forward, at.channel
	w.Activated(kernel.Backprop, f.activation, &kernel.Map{
		Extent: at.Extent, Out: spare, Y: w.readVia(spare, b.dy, at), X: w.read(f.x, at),
		Scale: f.scale[c:], Shift: f.shift[c:], A: b.a[c:], B: b.b[c:], C: b.c[c:],
	})
	w.used = used
	return spare
}

func (*backprop) isMapped() {}

func (b *backprop) buffers(list []*buffer) []*buffer { return b.dy.buffers(b.forward.buffers(list)) }

func (p *planner) activation(f graph.Activation, x *value) *value {
	if f == graph.Identity {
		return x
	}
	if p.Learns[p.at] && p.poolMayGoFirst(kernel.Activation(f)) {
		pooled := p.poolFirst(x)
		y := p.newPointwise(pooled.source, x.shape.C, kernel.Activation(f))
		return &value{source: y, shape: pooled.shape, back: func(dy source) { pooled.back(y.backprop(dy)) }}
	}
	y := p.newPointwise(x.source, x.shape.C, kernel.Activation(f))
	return &value{source: y, shape: x.shape, back: func(dy source) { x.receive(func() source { return y.backprop(dy) }) }}
}

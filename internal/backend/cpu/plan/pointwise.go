// A per-channel affine map and an activation, and their gradient, as lazy tensors: [N,H,W,C] -> [N,H,W,C].

package plan

import "github.com/cnn/cnn/internal/kernel"

// Pointwise is Activation(Scale·X + Shift), with a scale and a shift for each channel.
type Pointwise struct {
	X            Lazy
	Activation   kernel.Activation
	Scale, Shift []float32
}

// NewPointwise starts with a scale of one and no shift. x may be nil if only Apply is used.
func (t Target) NewPointwise(x Lazy, channels int, f kernel.Activation) *Pointwise {
	return &Pointwise{x, f, Filled(t.Depth(channels), 1), Allocate(t.Depth(channels))}
}

// Read implements [Lazy].
func (p *Pointwise) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	p.Apply(w, spare, w.readVia(spare, p.X, at), at)
	return spare
}

// Apply computes a region from a view instead of X.
func (p *Pointwise) Apply(w *Worker, out, x kernel.View, at Region) {
	w.Activated(kernel.Activate, p.Activation, &kernel.Map{
		Extent: at.Extent, Out: out, X: x, Scale: p.Scale[at.Channel:], Shift: p.Shift[at.Channel:],
	})
}

// Buffers implements [Lazy].
func (p *Pointwise) Buffers(list []*Buffer) []*Buffer { return p.X.Buffers(list) }

func (*Pointwise) converts() {}

// PointwiseGradient is A·DY·Activation' + B·X + C, with factors for each channel. A batch norm sets B and C.
type PointwiseGradient struct {
	Forward *Pointwise
	DY      Lazy
	A, B, C []float32
}

// Gradient is the gradient by X.
func (p *Pointwise) Gradient(dy Lazy) *PointwiseGradient {
	return &PointwiseGradient{p, dy, p.Scale, Allocate(len(p.Scale)), Allocate(len(p.Scale))}
}

// Read implements [Lazy].
func (g *PointwiseGradient) Read(w *Worker, at Region, spare kernel.View) kernel.View {
	mark, f, c := w.Mark(), g.Forward, at.Channel
	w.Activated(kernel.Backprop, f.Activation, &kernel.Map{
		Extent: at.Extent, Out: spare, Y: w.readVia(spare, g.DY, at), X: w.Read(f.X, at),
		Scale: f.Scale[c:], Shift: f.Shift[c:], A: g.A[c:], B: g.B[c:], C: g.C[c:],
	})
	w.Release(mark)
	return spare
}

// Buffers implements [Lazy].
func (g *PointwiseGradient) Buffers(list []*Buffer) []*Buffer {
	return g.DY.Buffers(g.Forward.Buffers(list))
}

func (*PointwiseGradient) converts() {}

// A masked blend of two views, [H,W,C] x [H,W,C] -> [H,W,C], whose border may lie inside a vector.

package plan

import "github.com/cnn/cnn/internal/kernel"

// Blend takes the first channels from one view and the rest from another. Spare channels become zero.
type Blend struct{ first, second, zeros []float32 }

// NewBlend is for pixels of so many channels, of which those before border come from the first view.
func (t Target) NewBlend(border, channels int) Blend {
	b := Blend{Allocate(t.Depth(channels)), Allocate(t.Depth(channels)), Allocate(t.Depth(channels))}
	copy(b.first, Filled(border, 1))
	copy(b.second[border:], Filled(channels-border, 1))
	return b
}

// Apply computes a region as a weighted sum, so the values that it leaves out must be finite. With no
// activation the kernel is A·Y + B·X + C.
func (b *Blend) Apply(w *Worker, out, first, second kernel.View, at Region) {
	w.Activated(kernel.Backprop, kernel.Identity, &kernel.Map{
		Extent: at.Extent, Out: out, X: first, Y: second,
		B: b.first[at.Channel:], A: b.second[at.Channel:], C: b.zeros, Scale: b.zeros, Shift: b.zeros,
	})
}

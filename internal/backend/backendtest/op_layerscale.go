package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(r *reference, op graph.LayerScale, in []batch) formula {
		scale := r.param(op.Scale)
		return func(n, y, x, c int) float64 { return in[0].at(n, y, x, c) * scale[c] }
	})
	Cases["convnext"] = Case{graph.Shape{H: 18, W: 21, C: 3}, 2, func(b *Builder) {
		b.Grouped(20, 1, Square(4, 4, 0)).LayerNorm().ConvNeXtBlock(false)
		b.LayerNorm().Grouped(24, 1, Square(2, 2, 0)).ConvNeXtBlock(true)
	}}
	Cases["convnext, frozen below and between"] = Case{graph.Shape{H: 5, W: 6, C: 3}, 2, func(b *Builder) {
		b.Freeze = true
		b.Conv(6, 1, 1).ConvNeXtBlock(false).ConvNeXtBlock(true)
		b.Freeze = false
		b.Then(graph.GELU).LayerScale().Then(graph.GELU)
		b.Freeze = true
		b.ConvNeXtBlock(false).ConvNeXtBlock(true)
	}}
}

// LayerScale adds a layer scale.
func (b *Builder) LayerScale() *Builder {
	return b.Then(graph.LayerScale{Scale: b.Param(0, 1, b.LastShape().C)})
}

// ConvNeXtBlock adds a block of ConvNeXt, or of ConvNeXt V2.
func (b *Builder) ConvNeXtBlock(v2 bool) *Builder {
	c := b.LastShape().C
	return b.Residual(func() {
		b.Grouped(c, c, Square(7, 1, 3)).LayerNorm().Conv(2*c, 1, 1).Then(graph.GELU)
		if v2 {
			b.ResponseNorm().Conv(c, 1, 1)
		} else {
			b.Conv(c, 1, 1).LayerScale()
		}
		b.Then(graph.StochasticDepth{})
	})
}

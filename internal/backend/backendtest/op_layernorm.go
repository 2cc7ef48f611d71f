package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(r *reference, op graph.LayerNorm, in []batch) formula {
		x, scale, shift := in[0], r.param(op.Scale), r.param(op.Shift)
		var mean, variance []float64
		return func(n, row, column, c int) float64 {
			if c == 0 { // the channels of a pixel are asked for in order
				pixel := x.values[((n*x.H+row)*x.W+column)*x.C:][:x.C]
				mean, variance = batch{graph.Shape{C: 1}, 1, pixel}.statistics()
			}
			return (x.at(n, row, column, c)-mean[0])/math.Sqrt(variance[0]+float64(op.Epsilon))*scale[c] + shift[c]
		}
	})
	Cases["layer norm"] = Case{graph.Shape{H: 9, W: 7, C: 3}, 3, func(b *Builder) {
		b.Conv(37, 1, 1).LayerNorm().Then(graph.GELU).LayerNorm().Then(graph.GlobalAvgPool{}).LayerNorm().Dense(4)
	}}
	Cases["layer norm of the input, and frozen"] = Case{graph.Shape{H: 1, W: 11, C: 5}, 2, func(b *Builder) {
		b.LayerNorm().Conv(16, 1, 1)
		b.Freeze = true
		b.LayerNorm()
	}}
}

// LayerNorm adds a layer norm.
func (b *Builder) LayerNorm() *Builder {
	c := b.LastShape().C
	return b.Then(graph.LayerNorm{Scale: b.Param(1, 0.2, c), Shift: b.Param(0, 0.3, c), Epsilon: 1e-3})
}

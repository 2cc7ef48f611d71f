package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(r *reference, op graph.GlobalResponseNorm, in []batch) formula {
		x, scale, shift := in[0], r.param(op.Scale), r.param(op.Shift)
		norms, means := make([]float64, x.images*x.C), make([]float64, x.images)
		for i, value := range x.values {
			norms[i/x.Size()*x.C+i%x.C] += value * value
		}
		for i, squares := range norms {
			norms[i] = math.Sqrt(squares)
			means[i/x.C] += norms[i] / float64(x.C)
		}
		return func(n, row, column, c int) float64 {
			value, response := x.at(n, row, column, c), norms[n*x.C+c]/(means[n]+float64(op.Epsilon))
			return value + scale[c]*value*response + shift[c]
		}
	})
	Cases["global response norm with a dead channel"] = Case{graph.Shape{H: 5, W: 4, C: 3}, 3, func(b *Builder) {
		conv := b.NewConv(3, 19, 1, Square(1, 1, 0))
		conv.Bias.Data[2] = -100
		b.Then(conv).Then(graph.ReLU).ResponseNorm()
	}}
}

// ResponseNorm adds a global response norm.
func (b *Builder) ResponseNorm() *Builder {
	c := b.LastShape().C
	return b.Then(graph.GlobalResponseNorm{Scale: b.Param(0, 0.5, c), Shift: b.Param(0, 0.3, c), Epsilon: 1e-2})
}

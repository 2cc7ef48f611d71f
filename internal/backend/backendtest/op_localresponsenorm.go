package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(_ *reference, op graph.LocalResponseNorm, in []batch) formula {
		return func(n, y, x, c int) float64 {
			meanSquare := 0.0
			for near := max(c-op.Size/2, 0); near <= min(c+op.Size/2, in[0].C-1); near++ {
				meanSquare += math.Pow(in[0].at(n, y, x, near), 2) / float64(op.Size)
			}
			return in[0].at(n, y, x, c) / math.Pow(float64(op.Bias)+float64(op.Alpha)*meanSquare, float64(op.Beta))
		}
	})
	Cases["local response norm"] = Case{graph.Shape{H: 4, W: 5, C: 2}, 3, func(b *Builder) {
		b.Conv(19, 1, 1).Then(graph.LocalResponseNorm{Size: 5, Alpha: 0.9, Beta: 0.75, Bias: 2})
		b.Conv(3, 1, 1).Then(graph.LocalResponseNorm{Size: 7, Alpha: 2, Beta: 0.6, Bias: 1})
	}}
}

package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(_ *reference, op graph.LeakyReLU, in []batch) formula {
		return func(n, y, x, c int) float64 {
			z := in[0].at(n, y, x, c)
			return max(z, 0) + float64(op.Slope)*min(z, 0)
		}
	})
	Cases["leaky relu"] = Case{graph.Shape{H: 4, W: 5, C: 2}, 3, func(b *Builder) {
		b.Conv(19, 1, 1).Then(graph.LeakyReLU{Slope: 0.1}).Conv(3, 3, 1).Then(graph.Flatten{}).Then(graph.LeakyReLU{Slope: 1.5}).Dense(4)
	}}
}

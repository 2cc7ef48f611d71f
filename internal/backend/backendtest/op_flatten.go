package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(_ *reference, _ graph.Flatten, in []batch) formula {
		return func(n, _, _, c int) float64 { return in[0].flat(n, c) }
	})
	Cases["flatten that moves"] = Case{graph.Shape{H: 3, W: 4, C: 2}, 6, func(b *Builder) {
		b.Conv(5, 1, 1).Then(graph.Flatten{}).Norm().Then(graph.Identity).Dense(4)
	}}
}

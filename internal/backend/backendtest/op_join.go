package backendtest

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(_ *reference, _ graph.Add, in []batch) formula {
		return func(n, y, x, c int) float64 { return in[0].at(n, y, x, c) + in[1].at(n, y, x, c) }
	})
	define(func(_ *reference, _ graph.Multiply, in []batch) formula {
		return func(n, y, x, c int) float64 { return in[0].at(n, y, x, c) * in[1].at(n, y%in[1].H, x%in[1].W, c) }
	})
	define(func(_ *reference, _ graph.Concat, in []batch) formula {
		return func(n, y, x, c int) float64 {
			i := slices.IndexFunc(in, func(b batch) bool { c -= b.C; return c < 0 })
			return in[i].at(n, y, x, c+in[i].C)
		}
	})
	Cases["concat"] = Case{graph.Shape{H: 4, W: 5, C: 2}, 2, func(b *Builder) {
		x := b.Conv(5, 1, 1).Last()
		b.Conv(18, 3, 1).Then(graph.Concat{}, x).Conv(3, 1, 1)
	}}
}

package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(r *reference, op graph.Custom, in []batch) formula { // The only one in the cases is a squarer.
		return func(n, y, x, c int) float64 {
			return r.param(op.Weights[0])[c] * in[0].at(n, y, x, c) * in[0].at(n, y, x, c)
		}
	})
	Cases["custom"] = Case{graph.Shape{H: 4, W: 3, C: 2}, 3, func(b *Builder) {
		s := b.Conv(5, 3, 1).LastShape()
		b.Then(graph.Custom{Output: s, Weights: []*graph.Param{b.Param(1, 0.3, 5)}, New: func() (graph.Function, error) { return squarer(s), nil }}).Dense(2)
	}}
}

// squarer is a custom operation: each value squared, times a weight for its channel.
type squarer graph.Shape

func (s squarer) Forward(_ int, x []float32, params [][]float32, y []float32) error {
	for i, value := range x {
		y[i] = params[0][i/(s.H*s.W)%s.C] * value * value
	}
	return nil
}

func (s squarer) Backward(_ int, x []float32, params [][]float32, dy, dx []float32, dParams [][]float32) error {
	clear(dParams[0])
	for i, value := range x {
		c := i / (s.H * s.W) % s.C
		dx[i] = 2 * params[0][c] * value * dy[i]
		dParams[0][c] += value * value * dy[i]
	}
	return nil
}

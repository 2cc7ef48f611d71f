package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

var activations = map[graph.Activation]func(z float64) float64{
	graph.Identity:    func(z float64) float64 { return z },
	graph.ReLU:        func(z float64) float64 { return max(z, 0) },
	graph.ReLU6:       func(z float64) float64 { return min(max(z, 0), 6) },
	graph.Sigmoid:     func(z float64) float64 { return 1 / (1 + math.Exp(-z)) },
	graph.Tanh:        math.Tanh,
	graph.SiLU:        func(z float64) float64 { return z / (1 + math.Exp(-z)) },
	graph.HardSigmoid: func(z float64) float64 { return min(max(z/6+0.5, 0), 1) },
	graph.HardSwish:   func(z float64) float64 { return z * min(max(z/6+0.5, 0), 1) },
	graph.GELU:        func(z float64) float64 { return z * math.Erfc(-z/math.Sqrt2) / 2 },
}

func init() {
	define(func(_ *reference, op graph.Activation, in []batch) formula {
		activation := activations[op]
		return func(n, y, x, c int) float64 { return activation(in[0].at(n, y, x, c)) }
	})
}

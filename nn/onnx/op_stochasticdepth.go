package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// An exported graph only predicts. The rate is in the metadata.
func init() {
	define(mapping[graph.StochasticDepth]{
		write: func(w *writer, _ graph.StochasticDepth, in []result) result {
			return result{name: w.node("Identity", []string{in[0].name}), vector: in[0].vector}
		},
		raise: func(op graph.StochasticDepth) nn.Op { return nn.StochasticDepth(op.Rate) },
	})
}

package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.Flatten]{
		write: func(w *writer, _ graph.Flatten, in []result) result {
			return result{name: w.node("Flatten", []string{in[0].name}), vector: true}
		},
		raise: always[graph.Flatten](nn.Flatten()),
	})
}

package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	operators["LeakyRelu"] = operator{inputs: 1, attributes: "alpha", lower: func(c *call) (value, error) {
		return c.apply(graph.LeakyReLU{Slope: c.float("alpha", onlyAttribute, 0.01)}, c.symbolic())
	}}
	define(mapping[graph.LeakyReLU]{
		write: func(w *writer, op graph.LeakyReLU, in []result) result {
			return result{name: w.node("LeakyRelu", []string{in[0].name}, withFloat("alpha", op.Slope)), vector: in[0].vector}
		},
		raise: func(op graph.LeakyReLU) nn.Op { return nn.LeakyReLUOp(op) },
	})
}

package onnx

import (
	"errors"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	operators["Dropout"] = operator{inputs: 1, attributes: "ratio seed", lower: lowerDropout}
	define(mapping[graph.Dropout]{
		write: func(w *writer, op graph.Dropout, in []result) result {
			return result{name: w.node("Dropout", []string{in[0].name, w.scalar(op.Rate)}), vector: in[0].vector}
		},
		raise: func(op graph.Dropout) nn.Op { return nn.Dropout(op.Rate) },
	})
}

func lowerDropout(c *call) (value, error) {
	if c.float("", 2, 0) != 0 {
		return nil, errors.New("it drops values when predicting too; export the model in evaluation mode")
	}
	return c.apply(graph.Dropout{Rate: c.float("ratio", 1, 0.5)}, c.symbolic())
}

package onnx

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.Add]{
		write: func(w *writer, _ graph.Add, in []result) result { return w.join("Add", in) },
		raise: always[graph.Add](nn.AddOp()),
	})
	define(mapping[graph.Multiply]{
		write: func(w *writer, _ graph.Multiply, in []result) result { return w.join("Mul", in) },
		raise: always[graph.Multiply](nn.MultiplyOp()),
	})
	define(mapping[graph.Concat]{
		write: func(w *writer, _ graph.Concat, in []result) result { return w.join("Concat", in, withInt("axis", 1)) },
		raise: always[graph.Concat](nn.ConcatOp()),
	})
}

// join writes a node whose inputs must all be vectors or all be images.
func (w *writer) join(operator string, in []result, attributes ...*attributeProto) result {
	vector := !slices.ContainsFunc(in, func(x result) bool { return !x.vector })
	var inputs []string
	for _, x := range in {
		if !vector {
			x = w.asImage(x)
		}
		inputs = append(inputs, x.name)
	}
	return result{name: w.node(operator, inputs, attributes...), vector: vector}
}

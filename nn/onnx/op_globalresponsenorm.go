package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// ONNX has no operator for it. decomposed.go has the way in.
func init() {
	define(mapping[graph.GlobalResponseNorm]{
		write:   writeGlobalResponseNorm,
		raise:   func(op graph.GlobalResponseNorm) nn.Op { return nn.GlobalResponseNormOp{Epsilon: op.Epsilon} },
		weights: []string{"weight", "bias"},
	})
}

func writeGlobalResponseNorm(w *writer, op graph.GlobalResponseNorm, in []result) result {
	x := w.asImage(in[0])
	norms := w.node("ReduceL2", []string{x.name}, withInts("axes", 2, 3))
	mean := w.node("ReduceMean", []string{norms}, withInts("axes", 1))
	response := w.node("Div", []string{norms, w.node("Add", []string{mean, w.scalar(op.Epsilon)})})
	y := w.node("Mul", []string{x.name, response})
	y = w.node("Mul", []string{y, w.alongChannels(op.Scale, x)})
	y = w.node("Add", []string{y, w.alongChannels(op.Shift, x)})
	return result{name: w.node("Add", []string{x.name, y})}
}

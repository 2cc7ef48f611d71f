package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.Conv]{
		write: func(w *writer, op graph.Conv, in []result) result {
			attributes := withWindow(op.Window, withInts("dilations", op.Dilation[:]...), withInt("group", max(op.Groups, 1)))
			return result{name: w.node("Conv", w.withWeights(w.asImage(in[0])), attributes...)}
		},
		raise: func(op graph.Conv) nn.Op {
			return nn.ConvOp{Filters: op.Weight.Dims[0], Window: raiseWindow(op.Window), Groups: max(op.Groups, 1), Bias: op.Bias != nil}
		},
		weights: []string{"weight", "bias"},
	})
	define(mapping[graph.Dense]{
		write: func(w *writer, _ graph.Dense, in []result) result {
			return result{name: w.node("Gemm", w.withWeights(w.asVector(in[0])), withInt("transB", 1)), vector: true}
		},
		raise:   func(op graph.Dense) nn.Op { return nn.DenseOp{Units: op.Weight.Dims[0], Bias: op.Bias != nil} },
		weights: []string{"weight", "bias"},
	})
	define(mapping[graph.BatchNorm]{
		write: func(w *writer, op graph.BatchNorm, in []result) result {
			return result{name: w.node("BatchNormalization", w.withWeights(in[0]), withFloat("epsilon", op.Epsilon)), vector: in[0].vector}
		},
		raise: func(op graph.BatchNorm) nn.Op {
			return nn.BatchNormOp{Epsilon: op.Epsilon, FixedStatistics: op.FixedStatistics}
		},
		weights: []string{"weight", "bias", "running_mean", "running_var"},
	})
}

func raiseWindow(w graph.Window) nn.Window {
	padding := nn.Padding{Top: w.Before[0], Left: w.Before[1], Bottom: w.After[0], Right: w.After[1]}
	return nn.Window{Kernel: w.Kernel, Stride: w.Stride, Dilation: w.Dilation, Padding: padding}
}

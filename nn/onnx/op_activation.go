package onnx

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// activations has each one's layer, and its operator where it is one of ONNX's with no settings.
var activations = map[graph.Activation]struct {
	layer    nn.Op
	operator string
}{
	graph.Identity: {nn.Identity(), "Identity"}, graph.ReLU: {nn.ReLU(), "Relu"}, graph.ReLU6: {layer: nn.ReLU6()},
	graph.Sigmoid: {nn.Sigmoid(), "Sigmoid"}, graph.Tanh: {nn.Tanh(), "Tanh"}, graph.SiLU: {layer: nn.SiLU()},
	graph.HardSigmoid: {layer: nn.HardSigmoid()}, graph.HardSwish: {nn.HardSwish(), "HardSwish"},
	graph.GELU: {layer: nn.GELU()},
}

func init() {
	operators["Gelu"] = operator{inputs: 1, attributes: "approximate=none", lower: lowerActivation(graph.GELU)}
	define(mapping[graph.Activation]{
		write: func(w *writer, op graph.Activation, in []result) result {
			return result{name: w.activation(op, in[0].name), vector: in[0].vector}
		},
		raise: func(op graph.Activation) nn.Op { return activations[op].layer },
	})
}

func (w *writer) activation(activation graph.Activation, x string) string {
	switch activation {
	case graph.ReLU6:
		return w.node("Clip", []string{x, w.scalar(0), w.scalar(6)})
	case graph.SiLU:
		return w.node("Mul", []string{x, w.node("Sigmoid", []string{x})})
	case graph.HardSigmoid:
		return w.node("HardSigmoid", []string{x}, withFloat("alpha", 1.0/6))
	case graph.GELU: // Gelu is newer than the exported operator set. Runtimes fuse these nodes, which are PyTorch's.
		erf := w.node("Erf", []string{w.node("Div", []string{x, w.scalar(math.Sqrt2)})})
		twice := w.node("Mul", []string{x, w.node("Add", []string{erf, w.scalar(1)})})
		return w.node("Mul", []string{twice, w.scalar(0.5)})
	default:
		return w.node(activations[activation].operator, []string{x})
	}
}

package onnx

import (
	"slices"

	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/nn"
)

// step writes the nodes of one layer, which is at least one.
func (w *writer) step(step nn.Step, in []result) result {
	x := in[0]
	withParams := func(x result) []string {
		inputs := []string{x.name}
		for _, param := range step.Params {
			inputs = append(inputs, param.Name)
		}
		return inputs
	}
	switch op := step.Lowered.(type) {
	case engine.Conv:
		attributes := withWindow(op.Window, withInts("dilations", op.Dilation[:]...), withInt("group", max(op.Groups, 1)))
		return result{name: w.node("Conv", withParams(w.asImage(x)), attributes...)}
	case engine.Dense:
		return result{name: w.node("Gemm", withParams(w.asVector(x)), withInt("transB", 1)), vector: true}
	case engine.BatchNorm:
		x.name = w.node("BatchNormalization", withParams(x), withFloat("epsilon", op.Epsilon))
	case engine.Activation:
		x.name = w.activation(op, x.name)
	case engine.Dropout:
		x.name = w.node("Dropout", []string{x.name, w.scalar(op.Rate)})
	case engine.MaxPool:
		window := withoutCeil(op.Window, op.Ceil, x.size, step.Output)
		return result{name: w.node("MaxPool", []string{w.asImage(x).name}, withWindow(window)...)}
	case engine.AvgPool:
		return result{name: w.avgPool(op, w.asImage(x), step.Output)}
	case engine.GlobalAvgPool:
		return result{name: w.node("GlobalAveragePool", []string{w.asImage(x).name})}
	case engine.Flatten:
		return result{name: w.node("Flatten", []string{x.name}), vector: true}
	case engine.Add:
		return w.join("Add", in)
	case engine.Multiply:
		return w.join("Mul", in)
	case engine.Concat:
		return w.join("Concat", in, withInt("axis", 1))
	}
	return x
}

var activationOperators = map[engine.Activation]string{
	engine.Identity: "Identity", engine.ReLU: "Relu", engine.Sigmoid: "Sigmoid", engine.Tanh: "Tanh", engine.HardSwish: "HardSwish",
}

func (w *writer) activation(activation engine.Activation, x string) string {
	switch activation {
	case engine.ReLU6:
		return w.node("Clip", []string{x, w.scalar(0), w.scalar(6)})
	case engine.SiLU:
		return w.node("Mul", []string{x, w.node("Sigmoid", []string{x})})
	case engine.HardSigmoid:
		return w.node("HardSigmoid", []string{x}, withFloat("alpha", 1.0/6))
	default:
		return w.node(activationOperators[activation], []string{x})
	}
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

// withoutCeil gives the padding that has the effect of ceil_mode, on whose last window ONNX's
// versions and runtimes disagree.
func withoutCeil(w engine.Window, ceil bool, in, out engine.Shape) engine.Window {
	if ceil {
		for axis, sizes := range [2][2]int{{in.H, out.H}, {in.W, out.W}} {
			w.After[axis] = max((sizes[1]-1)*w.Stride[axis]+w.Kernel[axis]-w.Before[axis]-sizes[0], 0)
		}
	}
	return w
}

func (w *writer) avgPool(pool engine.AvgPool, x result, out engine.Shape) string {
	window := withoutCeil(pool.Window, pool.Ceil, x.size, out)
	if pool.CountPadding && (pool.Before != [2]int{} || pool.After != [2]int{}) {
		// Padding that counts is part of the image. Only what ceil_mode adds to it stays in the window.
		var zeros [2]int
		for axis := range 2 {
			zeros[axis] = min(pool.After[axis], window.After[axis])
			window.Before[axis], window.After[axis] = 0, window.After[axis]-zeros[axis]
		}
		x.name = w.node("Pad", []string{x.name, w.list(0, 0, pool.Before[0], pool.Before[1], 0, 0, zeros[0], zeros[1])})
		if isZeroPadding(pool) {
			return x.name
		}
	}
	return w.node("AveragePool", []string{x.name}, withWindow(window)...)
}

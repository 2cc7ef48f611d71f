package onnx

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// step writes the nodes of one layer, which is at least one.
func (w *writer) step(step graph.Node, in []result) result {
	x := in[0]
	withParams := func(x result) []string {
		inputs := []string{x.name}
		for _, param := range step.State() {
			inputs = append(inputs, param.Name)
		}
		return inputs
	}
	switch op := step.Op.(type) {
	case graph.Conv:
		attributes := withWindow(op.Window, withInts("dilations", op.Dilation[:]...), withInt("group", max(op.Groups, 1)))
		return result{name: w.node("Conv", withParams(w.asImage(x)), attributes...)}
	case graph.Dense:
		return result{name: w.node("Gemm", withParams(w.asVector(x)), withInt("transB", 1)), vector: true}
	case graph.BatchNorm:
		x.name = w.node("BatchNormalization", withParams(x), withFloat("epsilon", op.Epsilon))
	case graph.Activation:
		x.name = w.activation(op, x.name)
	case graph.Dropout:
		x.name = w.node("Dropout", []string{x.name, w.scalar(op.Rate)})
	case graph.MaxPool:
		window := withoutCeil(op.Window, op.Ceil, x.size, step.Shape)
		return result{name: w.node("MaxPool", []string{w.asImage(x).name}, withWindow(window)...)}
	case graph.AvgPool:
		return result{name: w.avgPool(op, w.asImage(x), step.Shape)}
	case graph.GlobalAvgPool:
		return result{name: w.node("GlobalAveragePool", []string{w.asImage(x).name})}
	case graph.Flatten:
		return result{name: w.node("Flatten", []string{x.name}), vector: true}
	case graph.Add:
		return w.join("Add", in)
	case graph.Multiply:
		return w.join("Mul", in)
	case graph.Concat:
		return w.join("Concat", in, withInt("axis", 1))
	}
	return x
}

var activationOperators = map[graph.Activation]string{
	graph.Identity: "Identity", graph.ReLU: "Relu", graph.Sigmoid: "Sigmoid", graph.Tanh: "Tanh", graph.HardSwish: "HardSwish",
}

func (w *writer) activation(activation graph.Activation, x string) string {
	switch activation {
	case graph.ReLU6:
		return w.node("Clip", []string{x, w.scalar(0), w.scalar(6)})
	case graph.SiLU:
		return w.node("Mul", []string{x, w.node("Sigmoid", []string{x})})
	case graph.HardSigmoid:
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
func withoutCeil(w graph.Window, ceil bool, in, out graph.Shape) graph.Window {
	if ceil {
		for axis, sizes := range [2][2]int{{in.H, out.H}, {in.W, out.W}} {
			w.After[axis] = max((sizes[1]-1)*w.Stride[axis]+w.Kernel[axis]-w.Before[axis]-sizes[0], 0)
		}
	}
	return w
}

func (w *writer) avgPool(pool graph.AvgPool, x result, out graph.Shape) string {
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

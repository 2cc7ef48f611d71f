package onnx

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// result is a tensor in the graph that is being written.
type result struct {
	name   string
	size   graph.Shape
	vector bool // ONNX has it as [batch, values], not as an image
}

// writer collects nodes.
type writer struct {
	nodes []*nodeProto
	taken nameSet
	layer graph.Node // the one being written, after which new nodes are named
}

// node appends a node and returns the name of its output.
func (w *writer) node(operator string, inputs []string, attributes ...*attributeProto) string {
	name := w.taken.claim(w.layer.Name + "/" + operator)
	w.nodes = append(w.nodes, &nodeProto{Name: name, Operator: operator, Inputs: inputs, Outputs: []string{name}, Attributes: attributes})
	return name
}

// withWeights lists a node's inputs: x, then the layer's weights.
func (w *writer) withWeights(x result) []string {
	inputs := []string{x.name}
	for _, param := range w.layer.State() {
		inputs = append(inputs, param.Name)
	}
	return inputs
}

func (w *writer) scalar(value float32) string {
	scalar := &tensorProto{Type: float32Type, Floats: []float32{value}}
	return w.node("Constant", nil, &attributeProto{Name: "value", Type: tensorAttribute, Tensor: scalar})
}

func (w *writer) list(values ...int) string {
	list := &tensorProto{Type: int64Type, Dims: []int64{int64(len(values))}, Int64s: convert[int64](values)}
	return w.node("Constant", nil, &attributeProto{Name: "value", Type: tensorAttribute, Tensor: list})
}

func withFloat(name string, value float32) *attributeProto {
	return &attributeProto{Name: name, Type: floatAttribute, Float: value}
}

func withInt(name string, value int) *attributeProto {
	return &attributeProto{Name: name, Type: intAttribute, Int: int64(value)}
}

func withInts(name string, values ...int) *attributeProto {
	return &attributeProto{Name: name, Type: intsAttribute, Ints: convert[int64](values)}
}

func withWindow(w graph.Window, others ...*attributeProto) []*attributeProto {
	return append(others, withInts("kernel_shape", w.Kernel[:]...), withInts("strides", w.Stride[:]...),
		withInts("pads", slices.Concat(w.Before[:], w.After[:])...))
}

func (w *writer) asVector(x result) result {
	if !x.vector {
		x.name, x.vector = w.node("Flatten", []string{x.name}), true
	}
	return x
}

func (w *writer) asImage(x result) result {
	if x.vector {
		x.name, x.vector = w.node("Reshape", []string{x.name, w.list(0, x.size.C, 1, 1)}), false
	}
	return x
}

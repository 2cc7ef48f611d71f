package onnx

import (
	"fmt"
	"reflect"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// mapping takes one type of the graph's operations to ONNX and back. The way from ONNX's nodes to
// the operation is a row of [operators].
type mapping[O graph.Op] struct {
	// write adds the nodes of one layer, which are at least one.
	write func(w *writer, op O, in []result) result
	// raise gives the layer of nn that lowers to an imported operation.
	raise func(op O) nn.Op
	// weights are that layer's names for the tensors in [graph.Node.State].
	weights []string
}

var (
	mappings = map[reflect.Type]mapping[graph.Op]{}
	refusals = map[reflect.Type]func(nn.Op) string{}
)

// define makes an operation known to export and import.
func define[O graph.Op](m mapping[O]) {
	mappings[reflect.TypeFor[O]()] = mapping[graph.Op]{
		write:   func(w *writer, op graph.Op, in []result) result { return m.write(w, op.(O), in) },
		raise:   func(op graph.Op) nn.Op { return m.raise(op.(O)) },
		weights: m.weights,
	}
}

// refuse stands in for define where an operation has no form in ONNX. reason ends the sentence `layer "NAME" ...`.
func refuse[O graph.Op](reason func(layer nn.Op) string) { refusals[reflect.TypeFor[O]()] = reason }

// always is the raise of an operation that has no settings.
func always[O graph.Op](layer nn.Op) func(O) nn.Op { return func(O) nn.Op { return layer } }

// write adds a layer, which lowers to the node, and reads the earlier results.
func (w *writer) write(layer nn.Op, node graph.Node, earlier []result) (result, error) {
	m, mapped := mappings[reflect.TypeOf(node.Op)]
	if reason := refusals[reflect.TypeOf(node.Op)]; reason != nil {
		return result{}, fmt.Errorf("layer %q %s", node.Name, reason(layer))
	} else if !mapped {
		return result{}, fmt.Errorf("layer %q (%s) cannot be exported, since it has no mapping to ONNX", node.Name, layer.Kind())
	}
	in := make([]result, len(node.In))
	for i, value := range node.In {
		in[i] = earlier[value]
	}
	w.layer = node
	y := m.write(w, node.Op, in)
	y.size = node.Shape
	return y, nil
}

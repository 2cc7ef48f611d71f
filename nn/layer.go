// Package nn describes networks, holds their weights, and reads and writes the model zip.
//
// A network is written with layers and the blocks that combine them:
//
//	net := nn.Sequential(
//		nn.Conv(16, 5), nn.BatchNorm(), nn.ReLU(), nn.AvgPool(2),
//		nn.Residual(nn.Conv(16, 3), nn.BatchNorm()), nn.ReLU(),
//		nn.Dropout(0.5), nn.Dense(nn.Classes),
//	)
//
// A layer holds settings and no weights. [Build] infers and checks every shape, flattens the
// blocks into named [Nodes], and gives a [Model]: the network with its weights, labels and
// preprocessing. Networks end at logits; training and prediction apply the softmax.
package nn

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/cnn/cnn/internal/engine"
)

// Shape is the height, width and channels of one image's tensor. A vector is 1x1xC.
type Shape = engine.Shape

// Layer is an [Op], or a block of layers such as [Sequential] makes. [Register] adds new kinds.
type Layer interface {
	// Kind is the layer's name in model.json and in YAML.
	Kind() string
}

// Op is a single operation, as a plain value of its settings.
type Op interface {
	Layer
	// lower takes the weights that the operation needs and gives its form in the engine. Most
	// operations look only at their first input, and leave it to the engine to count the rest.
	lower(w *weights, in Shape) (engine.Op, error)
}

// Classes stands for the number of labels, as the size of a [Dense] or [Conv] layer.
const Classes = -1

// projection is an operation with a row of weights for each of its output channels.
type projection interface {
	Op
	outputs() int
	withOutputs(n int) Op
}

// kind says how to read one type of operation from a file.
type kind struct {
	// example is the operation with its defaults.
	example Op
	// main lists the settings that YAML may give bare and in this order, as in "conv: [16, 5]".
	main []string
}

var kinds = map[string]kind{}

// define makes an operation known to model.json and YAML.
func define(example Op, main ...string) { kinds[example.Kind()] = kind{example, main} }

// decode reads settings from JSON, over the defaults or over the zero value.
func (k kind) decode(settings []byte, defaults bool) (Op, error) {
	op := reflect.New(reflect.TypeOf(k.example))
	if _, plain := k.example.(plainOp); defaults || plain {
		op.Elem().Set(reflect.ValueOf(k.example))
	}
	if len(settings) > 0 {
		if err := decodeStrictly(settings, op.Interface()); err != nil {
			return nil, err
		}
	}
	return op.Elem().Interface().(Op), nil
}

// decodeStrictly refuses unknown fields: a setting that is passed over would change the results.
func decodeStrictly(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// Input is the name by which a [Node] reads the network's input.
const Input = "input"

// Node is an operation in a graph. Its weights are named after it: "NAME.weight", "NAME.bias".
type Node struct {
	Name   string
	Inputs []string // [Input] or earlier nodes; if empty, the node before
	Op     Op
}

// Nodes is a network in flat form, which can be any graph without cycles. The last node is the output.
type Nodes []Node

// Kind implements [Layer].
func (Nodes) Kind() string { return "nodes" }

type storedNode struct {
	Name     string          `json:"name"`
	Kind     string          `json:"type"`
	Inputs   []string        `json:"inputs"`
	Settings json.RawMessage `json:"settings,omitempty"`
}

// MarshalJSON writes the node as model.json has it.
func (n Node) MarshalJSON() ([]byte, error) {
	if n.Op == nil {
		return nil, fmt.Errorf("layer %q has no operation", n.Name)
	}
	settings, err := json.Marshal(n.Op)
	if err != nil {
		return nil, err
	}
	if _, bare := n.Op.(plainOp); bare {
		settings = nil
	}
	return json.Marshal(storedNode{n.Name, n.Op.Kind(), n.Inputs, settings})
}

// UnmarshalJSON is the inverse of MarshalJSON.
func (n *Node) UnmarshalJSON(text []byte) error {
	var stored storedNode
	if err := decodeStrictly(text, &stored); err != nil {
		return fmt.Errorf("a layer cannot be read: %w", err)
	}
	kind, known := kinds[stored.Kind]
	if !known {
		return fmt.Errorf("layer %q is of the unknown type %q; a newer release of cnn may have it", stored.Name, stored.Kind)
	}
	op, err := kind.decode(stored.Settings, false)
	if err != nil {
		return fmt.Errorf("layer %q (%s): %w", stored.Name, stored.Kind, err)
	}
	*n = Node{stored.Name, stored.Inputs, op}
	return nil
}

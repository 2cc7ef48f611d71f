package nn

import (
	"encoding/json"
	"fmt"
)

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

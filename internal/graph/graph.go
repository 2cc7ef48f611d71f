// Package graph describes a network as a list of operations, with their shapes and parameters. It
// knows no device: a back end plans a [Graph] and runs it.
package graph

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// Shape is the size of one image's tensor. A vector is 1x1xC.
type Shape struct{ H, W, C int }

// Size is the number of values in one image's tensor.
func (s Shape) Size() int { return s.H * s.W * s.C }

func (s Shape) String() string { return fmt.Sprintf("%dx%dx%d", s.H, s.W, s.C) }

func (s Shape) check() error {
	if s.H < 1 || s.W < 1 || s.C < 1 {
		return fmt.Errorf("a tensor of %v is empty", s)
	}
	if float64(s.H)*float64(s.W)*float64(s.C) > limit.TensorValues {
		return setting.Errorf("a tensor of %v is over the limit of %d values an image; use a smaller %s", s, limit.TensorValues, setting.Name("size"))
	}
	return nil
}

// Value names a tensor in a graph: its input, or the result of an operation.
type Value int

// Input is the value that a graph is given.
const Input Value = 0

// Node is an operation in a graph, and the shape of its result.
type Node struct {
	Name  string
	Op    Op // nil for the input
	In    []Value
	Shape Shape
}

// State lists the tensors that a model stores for the operation: its parameters, then any that are
// not learned by gradient, which PyTorch calls buffers.
func (n Node) State() []*Param {
	if op, ok := n.Op.(interface{ buffers() []*Param }); ok {
		return slices.Concat(n.Op.Params(), op.buffers())
	}
	return n.Op.Params()
}

// Graph is a list of operations in which each reads earlier values. Every shape is checked on the way
// in, so nothing unchecked reaches a kernel.
type Graph struct {
	Nodes []Node // indexed by Value
	// InputGradient has training give the gradient by the input too.
	InputGradient bool
	outputs       []Output
}

// Output is a value that a plan hands to its caller.
type Output struct {
	Name  string
	Value Value
}

// New starts a graph for images of the given shape.
func New(input Shape) (*Graph, error) {
	if err := input.check(); err != nil {
		return nil, err
	}
	return &Graph{Nodes: []Node{{Name: "input", Shape: input}}}, nil
}

// Add appends an operation. The name labels it in profiles; errors leave it to the caller.
func (g *Graph) Add(name string, op Op, in ...Value) (Value, error) {
	shapes := make([]Shape, len(in))
	for i, value := range in {
		if value < 0 || int(value) >= len(g.Nodes) {
			return 0, fmt.Errorf("its input %d does not exist", value)
		}
		shapes[i] = g.Shape(value)
	}
	shape, err := op.OutputShape(shapes...)
	if err != nil {
		return 0, err
	}
	if err := shape.check(); err != nil {
		return 0, err
	}
	g.Nodes = append(g.Nodes, Node{name, op, slices.Clone(in), shape})
	return g.Last(), nil
}

// Last is the value added last.
func (g *Graph) Last() Value { return Value(len(g.Nodes) - 1) }

// Outputs lists what a plan gives, in order: the last value, unless [Graph.WithOutputs] chose others.
func (g *Graph) Outputs() []Output {
	if g.outputs == nil {
		return []Output{{"output", g.Last()}}
	}
	return g.outputs
}

// Shape is the shape of a value.
func (g *Graph) Shape(v Value) Shape { return g.Nodes[v].Shape }

// Package graph describes a network as a list of operations, with their shapes and parameters. It
// knows no device: a back end plans a [Graph] and runs it.
package graph

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/limit"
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
		return fmt.Errorf("a tensor of %v is over the limit of %d values an image; use a smaller --size", s, limit.TensorValues)
	}
	return nil
}

// Param is a tensor of weights in PyTorch's layout. Plans copy Data, and only a training
// plan's Store writes to it. One Param serves one operation.
type Param struct {
	Name   string
	Dims   []int
	Data   []float32
	Frozen bool // Training leaves it as it is.
}

// check makes sure that p has the given dimensions and holds as many values as they call for.
func (p *Param) check(role string, dims ...int) error {
	if p == nil {
		return fmt.Errorf("its %s is missing", role)
	}
	size := 1.0
	for _, dim := range dims {
		size *= float64(dim)
	}
	if !slices.Equal(p.Dims, dims) || float64(len(p.Data)) != size {
		return fmt.Errorf("its %s has shape %v and %d values, where shape %v is needed", role, p.Dims, len(p.Data), dims)
	}
	return nil
}

// Learns reports whether the parameter exists and is not frozen.
func (p *Param) Learns() bool { return p != nil && !p.Frozen }

// Value names a tensor in a graph: its input, or the result of an operation.
type Value int

// Input is the value that a graph is given.
const Input Value = 0

// Op is an operation. The types in op.go are all there are.
type Op interface {
	// OutputShape checks the operation and its parameters against its inputs.
	OutputShape(in ...Shape) (Shape, error)
}

// Node is an operation in a graph, and the shape of its result.
type Node struct {
	Name  string
	Op    Op // nil for the input
	In    []Value
	Shape Shape
}

// Graph is a list of operations in which each reads earlier values. The last one is the output.
// Every shape is checked on the way in, so nothing unchecked reaches a kernel.
type Graph struct {
	Nodes []Node // indexed by Value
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
	return g.Output(), nil
}

// Output is the value added last.
func (g *Graph) Output() Value { return Value(len(g.Nodes) - 1) }

// Shape is the shape of a value.
func (g *Graph) Shape(v Value) Shape { return g.Nodes[v].Shape }

// Users lists, for each value, the operations that read it on the way to the output.
func (g *Graph) Users() [][]Value {
	users := make([][]Value, len(g.Nodes))
	for v, n := range slices.Backward(g.Nodes) {
		if Value(v) == g.Output() || users[v] != nil {
			for _, in := range n.In {
				users[in] = append(users[in], Value(v))
			}
		}
	}
	return users
}

// NeedGradients tells, for each value, whether it depends on a parameter that learns.
func (g *Graph) NeedGradients() []bool {
	needs := make([]bool, len(g.Nodes))
	for v, n := range g.Nodes {
		needs[v] = slices.ContainsFunc(ParamsOf(n.Op), (*Param).Learns) || slices.ContainsFunc(n.In, func(in Value) bool { return needs[in] })
	}
	return needs
}

// Package engine runs networks on the CPU.
//
// A [Graph] of operations is planned once, into an [Inference] or a [Training]: operations are
// fused, each convolution gets an algorithm, and every buffer gets its place in one arena. After
// its first run a plan allocates nothing. Tensors cross the package's border as dense float32 in
// channels-last order, [images, height, width, channels]; parameters cross it in PyTorch's layouts.
package engine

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

// Param is a tensor of weights in PyTorch's layout. Plans copy Data, and only [Training.Store]
// writes to it. One Param serves one operation.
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

func (p *Param) learns() bool { return p != nil && !p.Frozen }

// Value names a tensor in a graph: its input, or the result of an operation.
type Value int

// Input is the value that a graph is given.
const Input Value = 0

// Op is an operation. The types in op.go are all there are.
type Op interface {
	// OutputShape checks the operation and its parameters against its inputs.
	OutputShape(in ...Shape) (Shape, error)
}

type node struct {
	name  string
	op    Op // nil for the input
	in    []Value
	shape Shape
}

// Graph is a list of operations in which each reads earlier values. The last one is the output.
// Every shape is checked on the way in, so nothing unchecked reaches a kernel.
type Graph struct{ nodes []node }

// NewGraph starts a graph for images of the given shape.
func NewGraph(input Shape) (*Graph, error) {
	if err := input.check(); err != nil {
		return nil, err
	}
	return &Graph{nodes: []node{{name: "input", shape: input}}}, nil
}

// Add appends an operation. The name labels it in profiles; errors leave it to the caller.
func (g *Graph) Add(name string, op Op, in ...Value) (Value, error) {
	shapes := make([]Shape, len(in))
	for i, value := range in {
		if value < 0 || int(value) >= len(g.nodes) {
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
	g.nodes = append(g.nodes, node{name, op, slices.Clone(in), shape})
	return g.Output(), nil
}

// Output is the value added last.
func (g *Graph) Output() Value { return Value(len(g.nodes) - 1) }

// Shape is the shape of a value.
func (g *Graph) Shape(v Value) Shape { return g.nodes[v].shape }

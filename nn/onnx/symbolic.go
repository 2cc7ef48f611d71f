package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// axis is one of the three axes of a layer's result.
type axis int

const (
	channels axis = iota
	rows
	columns
)

var (
	channelsFirst = []axis{channels, rows, columns}
	channelsLast  = []axis{rows, columns, channels}
)

// symbolic is a tensor that depends on the image: a layer's result, and how the ONNX graph sees it.
// Reshapes and transposes change only that view. They cost nothing at run time, and make a Keras
// network the same layers as its PyTorch twin.
type symbolic struct {
	source graph.Value
	size   graph.Shape // of source
	order  []axis      // ONNX's order of the values, slowest first; axes of size 1 do not count
	dims   []int       // ONNX's shape, with the batch first

	// before is set where a Flatten layer has put the values in another order than ONNX has them.
	// It is the symbolic tensor that was flattened. Only element-wise layers and dense ones can read the result.
	before *symbolic

	pending *affine // still to be applied to source, or nil
	shared  bool    // Other nodes read source too, so its layer must stay as it is.
	final   bool    // A softmax has been left out here, so no layer may follow.
}

func (f symbolic) shape() []int { return f.dims }

// expanded is a symbolic tensor that Expand has broadcast. Only Mul can read it, as a gate.
type expanded struct {
	gate symbolic
	dims []int
}

func (s expanded) shape() []int { return s.dims }

func (f symbolic) length(a axis) int { return [...]int{f.size.C, f.size.H, f.size.W}[a] }

// dimsIn is ONNX's shape for the image in the given order.
func (f symbolic) dimsIn(order []axis) []int {
	return []int{f.dims[0], f.length(order[0]), f.length(order[1]), f.length(order[2])}
}

// significant leaves out the axes of size 1, whose place in an order makes no difference.
func (f symbolic) significant(order []axis) []axis {
	return slices.DeleteFunc(slices.Clone(order), func(a axis) bool { return f.length(a) == 1 })
}

func (f symbolic) ordered(order []axis) bool {
	return f.before == nil && slices.Equal(f.significant(f.order), f.significant(order))
}

// is reports whether ONNX sees a batch of images with the axes in the given order.
func (f symbolic) is(order []axis) bool {
	return f.ordered(order) && slices.Equal(f.dims, f.dimsIn(order))
}

func (f symbolic) isVector() bool { return f.size.H*f.size.W == 1 }

// spans tells, for each of ONNX's axes, which significant axes it runs over. The batch has none.
func (f symbolic) spans() ([][]axis, error) {
	if f.before != nil {
		return nil, errors.New("it reads a flattened channels-last image, as only dense and element-wise layers can")
	}
	spans, rest := make([][]axis, len(f.dims)), f.significant(f.order)
	for i := 1; i < len(f.dims); i++ {
		covered := 1
		for ; covered < f.dims[i]; rest = rest[1:] {
			covered *= f.length(rest[0])
			spans[i] = append(spans[i], rest[0])
		}
		if covered != f.dims[i] {
			return nil, fmt.Errorf("a reshape to %v has cut across the rows, columns or channels of a %v tensor", f.dims[1:], f.size)
		}
	}
	return spans, nil
}

// channelsAlong reports whether one of ONNX's axes runs over the channels, and nothing else.
func (f symbolic) channelsAlong(i int) bool {
	spans, err := f.spans()
	return err == nil && i > 0 && f.dims[i] == f.size.C && (f.size.C == 1 || slices.Equal(spans[i], []axis{channels}))
}

// reorder copies rows of values, each as long as the symbolic tensor, from one order of its axes to another.
func (f symbolic) reorder(values []float32, from, to []axis) []float32 {
	from, to = f.significant(from), f.significant(to)
	if slices.Equal(from, to) {
		return slices.Clone(values)
	}
	dims, order := []int{len(values) / f.size.Size()}, []int{0}
	for i, wanted := range to {
		dims, order = append(dims, f.length(from[i])), append(order, 1+slices.Index(from, wanted))
	}
	return (&constant{dims: dims, floats: values}).transposed(order...).floats
}

// inGraphOrder is reorder from ONNX's order to the one in which the graph flattens.
func (f symbolic) inGraphOrder(values []float32) []float32 {
	if f.before != nil {
		f = *f.before
	}
	return f.reorder(values, f.order, channelsFirst)
}

// sameView reports whether the values of two symbolic tensors line up.
func sameView(a, b symbolic) bool {
	return a.size == b.size && slices.Equal(a.dims, b.dims) && (a.before != nil || a.ordered(b.order)) && a.before == b.before
}

// image is the first input as Conv and the pools need it.
func (c *call) image() (symbolic, error) {
	x := c.symbolic()
	if !x.is(channelsFirst) {
		return x, fmt.Errorf("its input, of shape %v, is not an image with the channels first", x.dims[1:])
	}
	return c.settle(x)
}

// flattened adds a Flatten layer where ONNX sees a vector and the graph still has an image.
func (c *call) flattened(x symbolic) (symbolic, error) {
	if len(x.dims) != 2 || x.isVector() {
		return x, nil
	}
	y, err := c.apply(graph.Flatten{}, x)
	if !x.ordered(channelsFirst) {
		y.before = &x
	}
	return y, err
}

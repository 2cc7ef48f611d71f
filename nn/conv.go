package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// ConvOp is a convolution. Its weights are "weight", [filters, channels/groups, height, width],
// and "bias", [filters].
type ConvOp struct {
	Filters int `json:"filters"`
	Window
	Groups int  `json:"groups,omitempty"` // 1 if zero
	Bias   bool `json:"bias"`
	Init   Init `json:"init,omitempty"`
}

func init() { define(Conv(0, 3), "filters", "kernel") }

// Conv is a convolution with a square kernel, stride 1, "same" padding and a bias.
func Conv(filters, kernel int, options ...WindowOption) ConvOp {
	return ConvOp{Filters: filters, Window: newWindow(kernel, Padding{Same: true}, options), Bias: true}
}

// Depthwise convolves each channel by itself. Its defaults are those of [Conv].
func Depthwise(kernel int, options ...WindowOption) Layer {
	return Conv(0, kernel, options...).depthwise()
}

func (c ConvOp) depthwise() Layer {
	return Shaped(func(in Shape) Layer { return c.Grouped(in.C).withOutputs(in.C) })
}

// WithoutBias drops the bias, which a batch norm that follows would cancel.
func (c ConvOp) WithoutBias() ConvOp {
	c.Bias = false
	return c
}

// Grouped splits the channels and the filters into n groups that do not see each other.
func (c ConvOp) Grouped(n int) ConvOp {
	c.Groups = n
	return c
}

// Kind implements [Layer].
func (ConvOp) Kind() string { return "conv" }

func (c ConvOp) String() string {
	if c.Groups > 1 {
		return fmt.Sprintf("%s, %d groups", c.describe(Pair{1, 1}), c.Groups)
	}
	return c.describe(Pair{1, 1})
}

func (c ConvOp) outputs() int { return c.Filters }

func (c ConvOp) withOutputs(n int) Op {
	c.Filters = n
	return c
}

func (c ConvOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	window, groups := c.resolve(in, Pair{1, 1}), max(c.Groups, 1)
	if _, err := window.Slide(in, false); err != nil {
		return nil, err
	}
	if c.Filters < 1 {
		return nil, fmt.Errorf("it has %d filters; it needs at least one", c.Filters)
	}
	if c.Groups < 0 || in.C%groups != 0 || c.Filters%groups != 0 {
		return nil, fmt.Errorf("%d groups do not divide %d channels and %d filters", c.Groups, in.C, c.Filters)
	}
	weight, bias := w.project(c.Init, c.Bias, groups, c.Filters, in.C/groups, c.Kernel[0], c.Kernel[1])
	return graph.Conv{Window: window, Groups: groups, Weight: weight, Bias: bias}, nil
}

// checkWhitening refuses [Whitening] where a filter does not see a whole patch of the image.
func checkWhitening(op Op, first bool) error {
	conv, _ := op.(ConvOp)
	dense, _ := op.(DenseOp)
	if dense.Init == Whitening || conv.Init == Whitening && (!first || conv.Groups > 1 || max(conv.Dilation[0], conv.Dilation[1]) > 1) {
		return fmt.Errorf("init %s is only for a convolution that is the first layer, without groups or dilation; choose another init", Whitening)
	}
	return nil
}

package nn

import "github.com/cnn/cnn/internal/graph"

// MaxPoolOp keeps the largest value under each window.
type MaxPoolOp struct {
	Window
	Ceil bool `json:"ceil,omitempty"` // PyTorch's ceil_mode
}

// AvgPoolOp averages each window.
type AvgPoolOp struct {
	Window
	Ceil bool `json:"ceil,omitempty"` // PyTorch's ceil_mode
	// CountPadding is PyTorch's count_include_pad. With it, a 1x1 window is plain zero padding.
	CountPadding bool `json:"count_padding,omitempty"`
}

func init() {
	define(MaxPool(2), "kernel")
	define(AvgPool(2), "kernel")
}

// MaxPool is max pooling with a square window, by default with no overlap and no padding.
func MaxPool(size int, options ...WindowOption) MaxPoolOp {
	return MaxPoolOp{Window: newWindow(size, Padding{}, options)}
}

// AvgPool is average pooling with the defaults of [MaxPool]. Padding does not count in the average.
func AvgPool(size int, options ...WindowOption) AvgPoolOp {
	return AvgPoolOp{Window: newWindow(size, Padding{}, options)}
}

// Kind implements [Layer].
func (MaxPoolOp) Kind() string { return "maxpool" }

// Kind implements [Layer].
func (AvgPoolOp) Kind() string { return "avgpool" }

func (p MaxPoolOp) String() string { return p.describe(p.Kernel) }

func (p AvgPoolOp) String() string { return p.describe(p.Kernel) }

func (p MaxPoolOp) lower(_ *weights, in graph.Shape) (graph.Op, error) {
	return graph.MaxPool{Window: p.resolve(in, p.Kernel), Ceil: p.Ceil}, nil
}

func (p AvgPoolOp) lower(_ *weights, in graph.Shape) (graph.Op, error) {
	return graph.AvgPool{Window: p.resolve(in, p.Kernel), Ceil: p.Ceil, CountPadding: p.CountPadding}, nil
}

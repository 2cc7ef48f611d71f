package graph

import (
	"errors"
	"fmt"
	"slices"
)

// Conv is a convolution. Weight is [out, in/Groups, height, width]; Bias is [out] or nil.
type Conv struct {
	Window
	Groups       int // 0 means 1
	Weight, Bias *Param
	Input        Range // if known, inference multiplies in int8 where that is faster
}

// OutputShape implements [Op].
func (c Conv) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	out, err := c.Slide(x, false)
	if err != nil {
		return out, err
	}
	out.C = outputs(c.Weight)
	groups := max(c.Groups, 1)
	if x.C%groups != 0 || out.C%groups != 0 {
		return out, fmt.Errorf("%d groups do not divide %d input and %d output channels", groups, x.C, out.C)
	}
	return out, errors.Join(c.Weight.check("weight", out.C, x.C/groups, c.Kernel[0], c.Kernel[1]), checkBias(c.Bias, out.C))
}

// Range is the values that a layer's input takes. The zero Range is unknown.
type Range struct{ Low, High float32 }

// Dense is a fully connected layer. It takes an input of any shape and reads it in PyTorch's
// flattened order: Weight is [out, channels*height*width]. Bias is [out] or nil.
type Dense struct {
	Weight, Bias *Param
	Input        Range // as for Conv
}

// OutputShape implements [Op].
func (d Dense) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	out := Shape{1, 1, outputs(d.Weight)}
	return out, errors.Join(d.Weight.check("weight", out.C, x.Size()), checkBias(d.Bias, out.C))
}

// BatchNorm normalises each channel. Its four parameters are [channels]. Training uses the batch's
// statistics and moves Mean and Variance towards them, unless Scale is frozen or FixedStatistics is set.
type BatchNorm struct {
	Scale, Shift, Mean, Variance *Param
	Epsilon                      float32
	FixedStatistics              bool
}

// OutputShape implements [Op].
func (b BatchNorm) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	if err != nil {
		return x, err
	}
	if !(b.Epsilon >= 0) {
		return x, fmt.Errorf("its epsilon, %g, is negative", b.Epsilon)
	}
	return x, errors.Join(b.Scale.check("scale", x.C), b.Shift.check("shift", x.C),
		b.Mean.check("mean", x.C), b.Variance.check("variance", x.C))
}

// FollowsBatch reports whether training normalises by each batch's own statistics.
func (b BatchNorm) FollowsBatch() bool { return b.Scale.Learns() && !b.FixedStatistics }

// Activation is a function of each value by itself, as PyTorch defines it.
type Activation int

// The activations.
const (
	Identity Activation = iota
	ReLU
	ReLU6
	Sigmoid
	Tanh
	SiLU
	HardSigmoid
	HardSwish
)

// OutputShape implements [Op].
func (a Activation) OutputShape(in ...Shape) (Shape, error) {
	if a < Identity || a > HardSwish {
		return Shape{}, fmt.Errorf("there is no activation %d", a)
	}
	return only(in)
}

// MaxPool keeps the largest value under each window. Ceil is PyTorch's ceil_mode.
type MaxPool struct {
	Window
	Ceil bool
}

// OutputShape implements [Op].
func (p MaxPool) OutputShape(in ...Shape) (Shape, error) { return p.pool(in, p.Ceil, false) }

// AvgPool averages each window. Ceil and CountPadding are PyTorch's ceil_mode and
// count_include_pad. With CountPadding, a 1x1 window is plain zero padding.
type AvgPool struct {
	Window
	Ceil, CountPadding bool
}

// OutputShape implements [Op].
func (p AvgPool) OutputShape(in ...Shape) (Shape, error) { return p.pool(in, p.Ceil, p.CountPadding) }

// GlobalAvgPool averages each channel over the whole image.
type GlobalAvgPool struct{}

// OutputShape implements [Op].
func (GlobalAvgPool) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	return Shape{1, 1, x.C}, err
}

// Flatten makes a vector in PyTorch's order: channel, row, column. Before a [Dense] it is free.
type Flatten struct{}

// OutputShape implements [Op].
func (Flatten) OutputShape(in ...Shape) (Shape, error) {
	x, err := only(in)
	return Shape{1, 1, x.Size()}, err
}

// Dropout zeroes a share of the values in training, and scales the rest up to make up for them.
type Dropout struct{ Rate float32 }

// OutputShape implements [Op].
func (d Dropout) OutputShape(in ...Shape) (Shape, error) {
	if !(d.Rate >= 0 && d.Rate < 1) {
		return Shape{}, fmt.Errorf("its rate is %g; it must be at least 0 and under 1", d.Rate)
	}
	return only(in)
}

// Add sums two inputs of one shape.
type Add struct{}

// OutputShape implements [Op].
func (Add) OutputShape(in ...Shape) (Shape, error) {
	if len(in) != 2 || in[0] != in[1] {
		return Shape{}, fmt.Errorf("it adds two inputs of one shape, not %v", in)
	}
	return in[0], nil
}

// Multiply multiplies two inputs value by value. The second may be 1x1xC: a gate for each channel.
type Multiply struct{}

// OutputShape implements [Op].
func (Multiply) OutputShape(in ...Shape) (Shape, error) {
	if len(in) != 2 || in[1] != in[0] && in[1] != (Shape{1, 1, in[0].C}) {
		return Shape{}, fmt.Errorf("it multiplies an input by one of the same shape or by one value a channel, not %v", in)
	}
	return in[0], nil
}

// Concat joins its inputs along the channels.
type Concat struct{}

// OutputShape implements [Op].
func (Concat) OutputShape(in ...Shape) (Shape, error) {
	if len(in) == 0 {
		return Shape{}, errors.New("it has no input")
	}
	out := Shape{in[0].H, in[0].W, 0}
	for _, x := range in {
		if x.H != out.H || x.W != out.W {
			return out, fmt.Errorf("it joins inputs of one height and width, not %v", in)
		}
		out.C += x.C
	}
	return out, nil
}

// Custom is an operation that the caller computes.
type Custom struct {
	Output Shape
	Params []*Param
	// New is called once for each plan, and that plan calls the result from one goroutine at a time.
	New func() (Function, error)
}

// Function computes a [Custom] operation. Its tensors are [images, channels, height, width], and
// params and their gradients are in the order and layout of [Custom.Params].
type Function interface {
	Forward(images int, x []float32, params [][]float32, y []float32) error
	// Backward overwrites dx and dParams.
	Backward(images int, x []float32, params [][]float32, dy, dx []float32, dParams [][]float32) error
}

// OutputShape implements [Op].
func (c Custom) OutputShape(in ...Shape) (Shape, error) {
	_, err := only(in)
	for _, p := range c.Params {
		err = errors.Join(err, p.check(p.Name, p.Dims...))
	}
	return c.Output, err
}

// ParamsOf lists what an operation could learn.
func ParamsOf(op Op) (params []*Param) {
	switch op := op.(type) {
	case Conv:
		params = []*Param{op.Weight, op.Bias}
	case Dense:
		params = []*Param{op.Weight, op.Bias}
	case BatchNorm:
		params = []*Param{op.Scale, op.Shift}
	case Custom:
		return op.Params
	}
	return slices.DeleteFunc(params, func(p *Param) bool { return p == nil })
}

func only(in []Shape) (Shape, error) {
	if len(in) != 1 {
		return Shape{}, fmt.Errorf("it takes one input, not %d", len(in))
	}
	return in[0], nil
}

// outputs is the number of output channels that a weight tensor claims.
func outputs(weight *Param) int {
	if weight == nil || len(weight.Dims) == 0 {
		return 0
	}
	return weight.Dims[0]
}

func checkBias(bias *Param, channels int) error {
	if bias == nil {
		return nil
	}
	return bias.check("bias", channels)
}

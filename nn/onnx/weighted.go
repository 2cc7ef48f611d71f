package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// The operators in this file become layers with weights.

// params copies the inputs from the second on, since a file may use one tensor for several layers.
// One that is left out gives nil.
func (c *call) params(n int) ([]*graph.Param, error) {
	params := make([]*graph.Param, n)
	for i := range params {
		if k := c.constant(i + 1); k != nil {
			if err := c.spend(k.dims); err != nil {
				return nil, err
			}
			params[i] = &graph.Param{Dims: k.dims, Data: slices.Clone(k.asFloats())}
		}
	}
	return params, nil
}

func lowerConv(c *call) (value, error) {
	x, err := c.image()
	if err != nil {
		return nil, err
	}
	params, err := c.params(2)
	if err != nil {
		return nil, err
	}
	weight, bias := params[0], params[1]
	if len(weight.Dims) != 4 {
		return nil, fmt.Errorf("its weights have shape %v, where a 2-D convolution has four axes", weight.Dims)
	}
	window, err := c.window(x.size, weight.Dims[2:])
	if err != nil {
		return nil, err
	}
	x = c.absorbPadding(x, &window)
	return c.applyToImage(graph.Conv{Window: window, Groups: c.int("group", 1), Weight: weight, Bias: bias}, x)
}

// lowerDense serves Gemm and MatMul, which lacks Gemm's attributes and its third input.
func lowerDense(c *call) (value, error) {
	x, err := c.settle(c.symbolic())
	if err != nil {
		return nil, err
	}
	weight, last := c.constant(1), len(x.dims)-1
	if len(weight.dims) != 2 || last == 0 {
		return nil, errors.New("it must multiply each image's vector by one matrix")
	}
	if err := c.spend(weight.dims); err != nil {
		return nil, err
	}
	if c.int("transB", 0) == 0 {
		weight = weight.transposed(1, 0)
	}
	outputs, inputs := weight.dims[0], weight.dims[1]
	var op graph.Op
	switch {
	case inputs != x.dims[last]:
		return nil, fmt.Errorf("its weights take %d values, but it is given %d", inputs, x.dims[last])
	case inputs == x.size.Size():
		op = graph.Dense{Weight: &graph.Param{Dims: weight.dims, Data: x.inGraphOrder(weight.asFloats())}}
	case x.channelsAlong(last): // Keras's Dense on an image is a 1x1 convolution.
		pointwise := &graph.Param{Dims: []int{outputs, inputs, 1, 1}, Data: slices.Clone(weight.asFloats())}
		op = graph.Conv{Window: graph.Window{Kernel: [2]int{1, 1}, Stride: [2]int{1, 1}}, Weight: pointwise}
	default:
		return nil, errors.New("it must read either all of an image's values, or the channels of each pixel")
	}
	y, err := c.apply(op, x)
	if err != nil {
		return nil, err
	}
	y.dims, y.before = append(slices.Clone(x.dims[:last]), outputs), nil
	y.order = append(slices.DeleteFunc(slices.Clone(x.order), func(a axis) bool { return a == channels }), channels)
	y = y.times(c.float("alpha", onlyAttribute, 1))
	bias := c.constant(2)
	if bias == nil {
		return y, nil
	}
	y, shifts, err := c.perChannel(y, bias)
	if err != nil {
		return nil, err
	}
	beta := float64(c.float("beta", onlyAttribute, 1))
	y = y.then(func(i int) (scale, shift float64) { return 1, beta * shifts[i] })
	return c.absorb(y) // Even a bias of zeros is a parameter.
}

func lowerBatchNorm(c *call) (value, error) {
	x, err := c.flattened(c.symbolic())
	if err != nil {
		return nil, err
	}
	if len(x.dims) < 2 || !x.channelsAlong(1) {
		return nil, errors.New("it normalises along something other than the channels")
	}
	p, err := c.params(4)
	if err != nil {
		return nil, err
	}
	epsilon := c.float("epsilon", onlyAttribute, 1e-5)
	return c.apply(graph.BatchNorm{Scale: p[0], Shift: p[1], Mean: p[2], Variance: p[3], Epsilon: epsilon}, x)
}

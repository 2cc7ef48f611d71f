package onnx

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
)

// The operators in this file only move values about, and work on constants and symbolic tensors alike.

var errMixesImages = errors.New("it mixes the images of a batch, or has the batch size written into it")

func same(c *call) (value, error) { return c.in[0], nil }

func lowerCast(c *call) (value, error) {
	if to := int32(c.int("to", 0)); !isFloat(to) {
		return nil, unsupportedType(to)
	}
	return c.in[0], nil
}

func shapeOf(c *call) (value, error) {
	dims := c.in[0].shape()
	start := position(c.int("start", 0), len(dims), 0, len(dims))
	end := position(c.int("end", len(dims)), len(dims), start, len(dims))
	return intsConstant(dims[start:end]), nil
}

// reshaped gives the first input another shape.
func (c *call) reshaped(dims []int) (value, error) {
	old := c.in[0].shape()
	x, isSymbolic := c.in[0].(symbolic)
	switch {
	case len(dims) > limit.ONNXRank:
		return nil, fmt.Errorf("its result has over %d axes", limit.ONNXRank)
	case isSymbolic && (len(dims) == 0 || dims[0] != old[0]):
		return nil, errMixesImages
	case product(dims) != product(old):
		return nil, fmt.Errorf("shape %v cannot become %v", old, dims)
	case isSymbolic:
		x.dims = dims
		return x, nil
	}
	if h, isHeads := c.in[0].(heads); isHeads {
		h.dims = dims
		return h, nil
	}
	return c.constant(0).reshaped(dims), nil
}

func reshape(c *call) (value, error) {
	old, dims := c.in[0].shape(), c.ints("shape", 1)
	for i := range min(len(dims), len(old)) {
		if dims[i] == 0 && c.int("allowzero", 0) == 0 {
			dims[i] = old[i]
		}
	}
	if free := slices.Index(dims, -1); free >= 0 {
		dims[free] = 1
		dims[free] = product(old) / max(product(dims), 1)
	}
	return c.reshaped(dims)
}

func flatten(c *call) (value, error) {
	old := c.in[0].shape()
	axis := position(c.int("axis", 1), len(old), 0, len(old))
	result, err := c.reshaped([]int{product(old[:axis]), product(old[axis:])})
	if x, isSymbolic := result.(symbolic); isSymbolic && x.ordered(channelsFirst) {
		return c.flattened(x) // It costs nothing before a dense layer, and lets any other follow.
	}
	return result, err
}

func squeeze(c *call) (value, error) {
	old := c.in[0].shape()
	axes, err := resolveAxes(c.ints("axes", 1), len(old))
	if err != nil {
		return nil, err
	}
	var dims []int
	for axis, size := range old {
		if size != 1 || len(axes) > 0 && !slices.Contains(axes, axis) {
			dims = append(dims, size)
		}
	}
	return c.reshaped(dims)
}

func unsqueeze(c *call) (value, error) {
	dims, added := slices.Clone(c.in[0].shape()), c.ints("axes", 1)
	axes, err := resolveAxes(added, min(len(dims)+len(added), limit.ONNXRank))
	if err != nil {
		return nil, err
	}
	for _, axis := range slices.Sorted(slices.Values(axes)) {
		dims = slices.Insert(dims, min(axis, len(dims)), 1)
	}
	return c.reshaped(dims)
}

// permutation reads a Transpose's order of the axes.
func (c *call) permutation() ([]int, error) {
	rank := len(c.in[0].shape())
	reversed := count(0, rank)
	slices.Reverse(reversed)
	order, err := resolveAxes(c.ints("perm", onlyAttribute, reversed...), rank)
	if err != nil || len(order) != rank {
		return nil, fmt.Errorf("its perm is not an order of %d axes", rank)
	}
	return order, nil
}

func transpose(c *call) (value, error) {
	order, err := c.permutation()
	if err != nil {
		return nil, err
	}
	if k := c.constant(0); k != nil {
		if err := c.spend(k.dims); err != nil {
			return nil, err
		}
		return k.transposed(order...), nil
	}
	x := c.symbolic()
	if order[0] != 0 {
		return nil, errMixesImages
	}
	spans, err := x.spans()
	if groups, found := x.shuffledGroups(order); err != nil && found {
		y, err := c.apply(graph.ChannelShuffle{Groups: groups}, x)
		y.dims = pick(x.dims, order)
		return y, err
	} else if err != nil {
		return nil, err
	}
	x.dims, x.order = pick(x.dims, order), slices.Concat(pick(spans, order)...)
	return x, nil
}

func expand(c *call) (value, error) {
	old := c.in[0].shape()
	dims, err := broadcast(old, c.ints("", 1))
	switch {
	case err != nil:
		return nil, err
	case slices.Equal(dims, old):
		return c.in[0], nil
	case c.constant(0) == nil:
		gate, err := c.settle(c.symbolic())
		return expanded{gate, dims}, err
	}
	if err := c.spend(dims); err != nil {
		return nil, err
	}
	return c.constant(0).broadcastTo(dims), nil
}

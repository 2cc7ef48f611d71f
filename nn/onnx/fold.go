package onnx

import (
	"errors"
	"fmt"
	"slices"
)

// The operators in this file run at import, on constants. Exporters use them to work out shapes.

func foldConstant(c *call) (value, error) {
	if len(c.node.Attributes) == 1 {
		switch a := c.node.Attributes[0]; {
		case a.Tensor != nil:
			return c.load(a.Tensor)
		case a.Type == floatAttribute:
			return &constant{floats: []float32{a.Float}}, nil
		case a.Type == floatsAttribute:
			return &constant{dims: []int{len(a.Floats)}, floats: a.Floats}, nil
		case a.Type == intAttribute:
			return &constant{integer: true, ints: []int64{a.Int}}, nil
		case a.Type == intsAttribute:
			return &constant{dims: []int{len(a.Ints)}, integer: true, ints: a.Ints}, nil
		}
	}
	return nil, errors.New("it must have one value")
}

func foldConstantOfShape(c *call) (value, error) {
	fill, dims := &constant{floats: []float32{0}}, c.ints("", 0)
	if a := c.attribute("value"); a != nil && a.Tensor != nil {
		var err error
		if fill, err = c.load(a.Tensor); err != nil {
			return nil, err
		}
	}
	if fill.len() != 1 {
		return nil, errors.New("it must have one value")
	}
	if err := c.spend(dims); err != nil {
		return nil, err
	}
	return fill.reshaped(nil).broadcastTo(dims), nil
}

func foldCast(c *call) (value, error) {
	k := c.constant(0)
	if err := c.spend(k.dims); err != nil {
		return nil, err
	}
	switch to := int32(c.int("to", 0)); {
	case isFloat(to):
		return &constant{dims: k.dims, floats: k.asFloats()}, nil
	case to == int32Type || to == int64Type:
		return &constant{dims: k.dims, integer: true, ints: k.asInts()}, nil
	default:
		return nil, unsupportedType(to)
	}
}

// gathered reads a Gather: its axis, the places along that which it picks, and the shape of its result.
func (c *call) gathered() (axis int, chosen, dims []int, err error) {
	if axis, err = c.axis(0); err != nil {
		return 0, nil, nil, err
	}
	old, chosen := c.in[0].shape(), c.ints("", 1)
	for i, index := range chosen {
		if index < -old[axis] || index >= old[axis] {
			return 0, nil, nil, fmt.Errorf("an index lies outside an axis of size %d", old[axis])
		}
		chosen[i] = (index + old[axis]) % old[axis]
	}
	return axis, chosen, slices.Concat(old[:axis], c.constant(1).dims, old[axis+1:]), nil
}

func foldGather(c *call) (value, error) {
	axis, chosen, dims, err := c.gathered()
	if err != nil {
		return nil, err
	}
	if err := c.spend(dims); err != nil {
		return nil, err
	}
	k := c.constant(0)
	rows, inner := k.dims[axis], product(k.dims[axis+1:])
	return k.rearranged([]int{product(k.dims[:axis]), len(chosen), inner}, func(i []int) int {
		return (i[0]*rows+chosen[i[1]])*inner + i[2]
	}).reshaped(dims), nil
}

// sliceRange is what a Slice keeps of one axis.
type sliceRange struct{ axis, start, length, step int }

func (c *call) ranges() ([]sliceRange, error) {
	dims, starts, ends := c.in[0].shape(), c.ints("starts", 1), c.ints("ends", 2)
	steps := c.ints("", 4, slices.Repeat([]int{1}, len(starts))...)
	axes, err := resolveAxes(c.ints("axes", 3, count(0, len(starts))...), len(dims))
	if err != nil {
		return nil, err
	}
	if len(starts) != len(axes) || len(ends) != len(axes) || len(steps) != len(axes) || slices.Contains(steps, 0) {
		return nil, errors.New("each axis needs a start, an end and a step other than 0")
	}
	ranges := make([]sliceRange, len(axes))
	for i, axis := range axes {
		size, step := dims[axis], steps[i]
		start, end := position(starts[i], size, 0, size), position(ends[i], size, 0, size)
		length := (end - start + step - 1) / step
		if step < 0 {
			start, end = position(starts[i], size, 0, size-1), position(ends[i], size, -1, size-1)
			length = (start - end - step - 1) / -step
		}
		ranges[i] = sliceRange{axis, start, max(length, 0), step}
	}
	return ranges, nil
}

func foldSlice(c *call) (value, error) {
	ranges, err := c.ranges()
	if err != nil {
		return nil, err
	}
	k := c.constant(0)
	dims, strides, first := slices.Clone(k.dims), k.strides(), 0
	for _, r := range ranges {
		first += r.start * strides[r.axis]
		dims[r.axis], strides[r.axis] = r.length, strides[r.axis]*r.step
	}
	if err := c.spend(dims); err != nil {
		return nil, err
	}
	return k.strided(dims, first, strides), nil
}

// joinedShape checks that the inputs differ only along an axis, and gives the shape of them all.
func (c *call) joinedShape(axis int) ([]int, error) {
	dims := slices.Clone(c.in[0].shape())
	for _, in := range c.in[1:] {
		other := in.shape()
		if len(other) != len(dims) || !slices.Equal(other[:axis], dims[:axis]) || !slices.Equal(other[axis+1:], dims[axis+1:]) {
			return nil, errors.New("its inputs differ in shape")
		}
		dims[axis] += other[axis]
	}
	return dims, nil
}

func foldConcat(c *call) (value, error) {
	axis, err := c.axis(0)
	if err != nil {
		return nil, err
	}
	dims, err := c.joinedShape(axis)
	if err != nil {
		return nil, err
	}
	out, rows := &constant{dims: dims, integer: c.constant(0).integer}, product(dims[:axis])
	if err := errors.Join(c.spend(dims), c.spend([]int{rows, len(c.in)})); err != nil {
		return nil, err
	}
	for row := range rows {
		for i := range c.in {
			k := c.constant(i)
			switch width := k.len() / rows; {
			case k.integer != out.integer:
				return nil, errors.New("its inputs differ in type")
			case k.integer:
				out.ints = append(out.ints, k.ints[row*width:][:width]...)
			default:
				out.floats = append(out.floats, k.floats[row*width:][:width]...)
			}
		}
	}
	return out, nil
}

// operands broadcasts the first n inputs to one shape.
func (c *call) operands(n int) ([]*constant, error) {
	var dims []int
	for _, in := range c.in[:n] {
		var err error
		if dims, err = broadcast(dims, in.shape()); err != nil {
			return nil, err
		}
	}
	if err := c.spend(dims); err != nil {
		return nil, err
	}
	operands := make([]*constant, n)
	for i := range operands {
		operands[i] = c.constant(i).broadcastTo(dims)
	}
	return operands, nil
}

func foldArithmetic(c *call) (value, error) {
	operands, err := c.operands(2)
	if err != nil {
		return nil, err
	}
	a, b := operands[0], operands[1] // Both are new, so a may take the result.
	if !a.integer {
		calculate(c.node.Operator, a.floats, b.asFloats())
		return a, nil
	}
	if c.node.Operator == "Div" && slices.Contains(b.asInts(), 0) {
		return nil, errors.New("it divides by zero")
	}
	calculate(c.node.Operator, a.ints, b.asInts())
	return a, nil
}

func calculate[T number](operator string, a, b []T) {
	for i := range a {
		switch operator {
		case "Add":
			a[i] += b[i]
		case "Sub":
			a[i] -= b[i]
		case "Mul":
			a[i] *= b[i]
		case "Div":
			a[i] /= b[i]
		}
	}
}

func foldEqual(c *call) (value, error) {
	operands, err := c.operands(2)
	if err != nil {
		return nil, err
	}
	a, b := operands[0], operands[1]
	if !a.integer || !b.integer {
		return nil, errors.New("only integers can be compared")
	}
	for i, x := range a.ints {
		if a.ints[i] = 0; x == b.ints[i] {
			a.ints[i] = 1
		}
	}
	return a, nil
}

func foldWhere(c *call) (value, error) {
	operands, err := c.operands(3)
	if err != nil {
		return nil, err
	}
	a, b := operands[1], operands[2]
	if a.integer != b.integer {
		return nil, errors.New("its inputs differ in type")
	}
	for i, condition := range operands[0].asInts() {
		switch {
		case condition != 0:
		case a.integer:
			a.ints[i] = b.ints[i]
		default:
			a.floats[i] = b.floats[i]
		}
	}
	return a, nil
}

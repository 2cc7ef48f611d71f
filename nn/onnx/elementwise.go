package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// The operators in this file work on each value by itself.

func lowerActivation(activation graph.Activation) handler {
	return func(c *call) (value, error) { return c.apply(activation, c.symbolic()) }
}

// lowerHardSigmoid turns ONNX's clip(alpha*x + beta, 0, 1) into PyTorch's, which has 1/6 and 1/2.
func lowerHardSigmoid(c *call) (value, error) {
	alpha, beta := float64(c.float("alpha", onlyAttribute, 0.2)), float64(c.float("beta", onlyAttribute, 0.5))
	return c.apply(graph.HardSigmoid, c.symbolic().linear(6*alpha, 6*beta-3))
}

// lowerClip finds the activation that has the right bends, and moves them into place.
func lowerClip(c *call) (value, error) {
	const endless = math.MaxFloat32
	x, low, high := c.symbolic(), float64(c.float("min", 1, -endless)), float64(c.float("max", 2, endless))
	activation, scale, shift := graph.ReLU6, (high-low)/6, low // clip(x) = activation((x-shift)/scale)*scale + shift
	switch {
	case !(low < high):
		return nil, errors.New("its minimum must be below its maximum")
	case low <= -endless && high >= endless:
		return x, nil
	case high >= endless:
		activation, scale = graph.ReLU, 1
	case low <= -endless:
		activation, scale, shift = graph.ReLU, -1, high
	case low == 0 && high == 6 && x.pending.is(1, 3): // The usual spelling of hard sigmoid is relu6(x+3)/6.
		x.pending = nil
		y, err := c.apply(graph.HardSigmoid, x)
		return y.times(6), err
	}
	if math.Abs(shift) > largestShift {
		return nil, fmt.Errorf("it clips at %g; only a first bound within ±%d is supported", shift, largestShift)
	}
	y, err := c.apply(activation, x.linear(1/scale, -shift/scale))
	return y.linear(scale, shift), err
}

// lowerSoftmax leaves the softmax out: a model ends at its logits, and the predictor applies it.
func lowerSoftmax(c *call) (value, error) {
	x, otherwise := c.symbolic(), -1
	if c.opset < 13 {
		otherwise = 1
	}
	axis, err := c.axis(otherwise)
	if err != nil {
		return nil, err
	}
	if axis == 0 || x.dims[axis] != x.size.Size() {
		return nil, errors.New("it must run over the classes, at the end of the network")
	}
	x.final = true
	return x, nil
}

func lowerArithmetic(c *call) (value, error) {
	if c.constant(0) == nil && c.constant(1) == nil {
		return c.combineSymbolic()
	}
	in, k, constantFirst := c.in[0], c.constant(1), false
	if k == nil {
		in, k, constantFirst = c.in[1], c.constant(0), true
	}
	x, isSymbolic := in.(symbolic)
	if !isSymbolic {
		return nil, errExpanded
	}
	x, values, err := c.perChannel(x, k)
	if err != nil {
		return nil, err
	}
	return x.then(func(i int) (scale, shift float64) {
		switch operator := c.node.Operator; {
		case operator == "Add":
			return 1, values[i]
		case operator == "Mul":
			return values[i], 0
		case operator == "Div":
			return 1 / values[i], 0
		case constantFirst:
			return -1, values[i]
		default:
			return 1, -values[i]
		}
	}), nil
}

// sum adds its inputs two at a time.
func sum(c *call) (total value, err error) {
	total = c.in[0]
	for _, next := range c.in[1:] {
		add, handle := &call{c.converter, &nodeProto{Name: c.node.Name, Operator: "Add"}, []value{total, next}}, lowerArithmetic
		if add.constant(0) != nil && add.constant(1) != nil {
			handle = foldArithmetic
		}
		if total, err = handle(add); err != nil {
			return nil, err
		}
	}
	return total, nil
}

func (c *call) combineSymbolic() (value, error) {
	if c.node.Operator == "Mul" {
		return c.multiply()
	}
	a, b := c.symbolic(), c.in[1].(symbolic)
	if !sameView(a, b) {
		var errA, errB error
		a, errA = c.flattened(a)
		b, errB = c.flattened(b)
		if errA != nil || errB != nil || !sameView(a, b) {
			return nil, errors.New("its inputs must have one shape")
		}
	}
	if c.node.Operator == "Sub" {
		b = b.times(-1)
	}
	return c.apply(graph.Add{}, a, b)
}

func (c *call) multiply() (value, error) {
	dims, err := broadcast(c.in[0].shape(), c.in[1].shape())
	if err != nil {
		return nil, err
	}
	x, gate, factor := unexpanded(c.in[0]), unexpanded(c.in[1]), 1.0
	if x.size.Size() < gate.size.Size() {
		x, gate = gate, x
	}
	if !slices.Equal(x.dims, dims) || !sameView(x, gate) && !gates(gate, x) {
		return nil, errors.New("its inputs must have one shape, or one of them a single value for each channel")
	}
	for _, f := range []*symbolic{&x, &gate} { // A plain factor can wait until after the product.
		if f.pending != nil && f.pending.is(f.pending.scale[0], 0) {
			factor, f.pending = factor*f.pending.scale[0], nil
		}
	}
	var y symbolic
	if activation, found := c.selfGated(x, gate); found {
		y, err = c.apply(activation, x)
	} else if activation, found := c.selfGated(gate, x); found {
		y, err = c.apply(activation, gate)
	} else {
		y, err = c.apply(graph.Multiply{}, x, gate)
	}
	return y.linear(factor, 0), err
}

func unexpanded(v value) symbolic {
	if s, ok := v.(expanded); ok {
		return s.gate
	}
	return v.(symbolic)
}

// gates reports whether ONNX broadcasts gate as one value for each channel of x.
func gates(gate, x symbolic) bool {
	along := 1 + slices.Index(gate.dims[1:], x.size.C)
	return gate.size == graph.Shape{H: 1, W: 1, C: x.size.C} && len(gate.dims) == len(x.dims) &&
		(x.size.C == 1 || x.channelsAlong(along))
}

// selfGated recognises x*sigmoid(x) and x*hardsigmoid(x), which are one activation each.
func (c *call) selfGated(x, gate symbolic) (graph.Activation, bool) {
	layer := c.layers[gate.source]
	inner, _ := layer.op.(graph.Activation)
	whole, found := map[graph.Activation]graph.Activation{graph.Sigmoid: graph.SiLU, graph.HardSigmoid: graph.HardSwish}[inner]
	return whole, found && layer.in[0] == x.source && x.pending == nil && gate.pending == nil
}

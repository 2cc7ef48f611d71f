// Importing attention. Its nodes, from the transpose that splits one tensor into queries, keys and
// values to the one that joins the heads again, are followed as views and then become one layer.

package onnx

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// headAxis is an axis of a tensor inside attention.
type headAxis int

const (
	thirdAxis headAxis = iota // query, key or value
	imageAxis
	numberAxis // of the head
	tokenAxis
	featureAxis
	keyAxis // the token that is attended to
)

// stage says what such a tensor holds.
type stage int

const (
	queryThird stage = iota
	keyThird
	valueThird
	allThirds
	scores
	probabilities
	attended
)

// heads is a tensor inside attention, and how the ONNX graph sees it.
type heads struct {
	qkv     symbolic
	stage   stage
	lengths [keyAxis + 1]int
	order   []headAxis // as in symbolic, but without the axes of length 1
	dims    []int
	scale   float64 // what it has been multiplied by
}

func (h heads) shape() []int { return h.dims }

// laidOut gives the view that has one of ONNX's axes for each of the given ones.
func (h heads) laidOut(order ...headAxis) heads {
	h.order, h.dims = nil, nil
	for _, a := range order {
		if h.dims = append(h.dims, h.lengths[a]); h.lengths[a] > 1 {
			h.order = append(h.order, a)
		}
	}
	return h
}

// is reports whether h is that stage, as a matrix for each image and head.
func (h heads) is(s stage, rows, columns headAxis) bool {
	want := h.laidOut(imageAxis, numberAxis, rows, columns)
	return h.stage == s && slices.Equal(h.order, want.order) && slices.Equal(h.dims, want.dims)
}

var errAttention = errors.New("it is not a step of attention as timm has it: queries, keys and values from one layer, with no mask, bias or norm")

// splitHeads starts at [batch, tokens, 3, heads, features] or at [batch, 3, heads, features, tokens].
func splitHeads(c *call) (value, error) {
	x, err := c.settle(c.symbolic())
	if err != nil {
		return nil, err
	}
	order := []headAxis{imageAxis, tokenAxis, thirdAxis, numberAxis, featureAxis}
	if !x.ordered(channelsLast) {
		order = []headAxis{imageAxis, thirdAxis, numberAxis, featureAxis, tokenAxis}
	}
	h := heads{qkv: x, stage: allThirds, scale: 1}
	for i, a := range order {
		h.lengths[a] = x.dims[i]
	}
	h.lengths[keyAxis] = x.size.H * x.size.W
	if h.lengths[tokenAxis] != h.lengths[keyAxis] || h.lengths[thirdAxis] != 3 || !x.ordered(channelsLast) && !x.ordered(channelsFirst) {
		return nil, errMixesImages
	}
	return c.transposeHeads(h.laidOut(order...))
}

func lowerHeads(c *call) (value, error) {
	h, isFirst := c.in[0].(heads)
	if !isFirst {
		return nil, errAttention
	}
	switch c.node.Operator {
	case "Shape", "Reshape", "Squeeze", "Identity", "Cast":
		return operators[c.node.Operator].lower(c)
	case "Transpose":
		return c.transposeHeads(h)
	case "Split", "Slice", "Gather":
		return c.takeThirds(h)
	case "MatMul":
		return c.multiplyHeads(h)
	case "Mul", "Div":
		if k := c.constant(1); k != nil && k.len() == 1 && len(k.dims) <= len(h.dims) {
			if c.node.Operator == "Mul" {
				h.scale *= float64(k.asFloats()[0])
			} else {
				h.scale /= float64(k.asFloats()[0])
			}
			return h, nil
		}
	case "Softmax":
		if axis := c.int("axis", -1); h.is(scores, tokenAxis, keyAxis) && (axis == 3 || axis == -1) && (c.opset >= 13 || c.attribute("axis") != nil) {
			return h.softmax()
		}
	}
	return nil, errAttention
}

func (c *call) transposeHeads(h heads) (value, error) {
	perm, err := c.permutation()
	if err != nil {
		return nil, err
	}
	spans, rest := make([][]headAxis, len(h.dims)), h.order
	for i, size := range h.dims {
		covered := 1
		for ; covered < size; rest = rest[1:] {
			covered, spans[i] = covered*h.lengths[rest[0]], append(spans[i], rest[0])
		}
		if covered != size {
			return nil, errAttention
		}
	}
	if h.dims, h.order = pick(h.dims, perm), slices.Concat(pick(spans, perm)...); h.stage != attended {
		return h, nil
	}
	y, err := c.apply(graph.Attention{Heads: h.lengths[numberAxis]}, h.qkv)
	switch y.dims = h.dims; {
	case len(h.dims) == 0 || h.dims[0] != h.lengths[imageAxis]:
		return nil, errMixesImages
	case slices.Equal(h.order, h.laidOut(imageAxis, tokenAxis, numberAxis, featureAxis).order):
		y.order = channelsLast
	case slices.Equal(h.order, h.laidOut(imageAxis, numberAxis, featureAxis, tokenAxis).order):
		y.order = channelsFirst
	default:
		return nil, errAttention
	}
	return y.times(float32(h.scale)), err
}

// takeThirds takes one or all of the queries, the keys and the values, along the first axis.
func (c *call) takeThirds(h heads) (value, error) {
	if h.stage != allThirds || h.order[0] != thirdAxis || h.dims[0] != 3 {
		return nil, errAttention
	}
	third := func(i int, dims []int) heads {
		part := h
		part.stage, part.order, part.dims = stage(i), h.order[1:], dims
		return part
	}
	if c.node.Operator != "Split" {
		part, dims, err := c.picked()
		if err != nil || part.axis != 0 || part.length != 1 {
			return nil, errAttention
		}
		return third(part.start, dims), nil
	}
	if axis, err := c.axis(0); err != nil || axis != 0 || len(c.node.Outputs) != 3 || !slices.Equal(c.ints("split", 1, 1, 1, 1), []int{1, 1, 1}) {
		return nil, errAttention
	}
	dims := slices.Concat([]int{1}, h.dims[1:])
	return outputs{third(0, dims), third(1, dims), third(2, dims)}, nil
}

func (c *call) multiplyHeads(a heads) (value, error) {
	b, _ := c.in[1].(heads)
	switch a.scale *= b.scale; {
	case a.qkv.source != b.qkv.source || a.lengths != b.lengths:
	case a.is(queryThird, tokenAxis, featureAxis) && b.is(keyThird, featureAxis, tokenAxis):
		a.stage = scores
		return a.laidOut(imageAxis, numberAxis, tokenAxis, keyAxis), nil
	case a.is(probabilities, tokenAxis, keyAxis) && b.is(valueThird, tokenAxis, featureAxis):
		a.stage = attended
		return a.laidOut(imageAxis, numberAxis, tokenAxis, featureAxis), nil
	}
	return nil, errAttention
}

func (h heads) softmax() (value, error) {
	const rounding = 2e-3 // of two factors in half precision
	if usual := 1 / math.Sqrt(float64(h.lengths[featureAxis])); !(math.Abs(h.scale/usual-1) <= rounding) {
		return nil, fmt.Errorf("its scores are scaled by %.4g; only %.4g, one over the root of a head's size, is supported", h.scale, usual)
	}
	h.stage, h.scale = probabilities, 1
	return h, nil
}

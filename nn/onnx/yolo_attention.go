// Importing the attention of YOLO11 and its successors. One convolution gives each head's query, key and
// value side by side, [batch, heads, features, pixels], and the values also feed another layer.

package onnx

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// yoloAttentionPart gives the handler for the first or the last node of that attention, or nil.
func (c *call) yoloAttentionPart() handler {
	x, isSymbolic := c.in[0].(symbolic)
	if !isSymbolic || len(x.dims) != 4 || x.dims[3] != x.size.H*x.size.W || !x.ordered(channelsFirst) {
		return nil
	}
	switch c.node.Operator {
	case "Split":
		sizes := c.ints("split", 1)
		if along, _ := c.axis(0); along == 2 && len(sizes) == 3 && len(c.node.Outputs) == 3 && sizes[0] == sizes[1] {
			return splitYOLOHeads
		}
	case "MatMul":
		if _, isHeads := c.in[1].(heads); isHeads {
			return attendYOLOValues
		}
	}
	return nil
}

func splitYOLOHeads(c *call) (value, error) {
	x, err := c.settle(c.symbolic())
	if err != nil {
		return nil, err
	}
	source, sizes := c.layers[x.source], c.ints("split", 1)
	count, keySize, size := x.dims[1], sizes[0], sizes[2]
	conv, isConv := source.op.(graph.Conv)
	if !isConv || conv.Groups > 1 || keySize < 1 || keySize > size || 2*keySize+size != x.dims[2] {
		return nil, errAttention
	}
	if err := c.spend(append([]int{3}, conv.Weight.Dims...)); err != nil {
		return nil, err
	}
	conv.Weight, conv.Bias = inThirds(conv.Weight, count, keySize, size), inThirds(conv.Bias, count, keySize, size)
	x.source = source.in[0]
	qkv, err := c.add(source.name, conv, x)
	if err != nil {
		return nil, err
	}
	qkv.shared = true
	v, err := c.apply(lastThird(qkv), qkv)
	v.dims = []int{x.dims[0], count, size, x.dims[3]}

	h := heads{qkv: qkv, scale: 1}
	h.lengths[imageAxis], h.lengths[numberAxis], h.lengths[featureAxis] = x.dims[0], count, keySize
	h.lengths[tokenAxis], h.lengths[keyAxis] = x.dims[3], x.dims[3]
	q := h.laidOut(imageAxis, numberAxis, featureAxis, tokenAxis)
	k := q
	q.stage, k.stage = queryThird, keyThird
	return outputs{q, k, v}, err
}

func lastThird(qkv symbolic) graph.ChannelSlice {
	return graph.ChannelSlice{Start: qkv.size.C / 3 * 2, End: qkv.size.C}
}

// inThirds puts the rows of a weight or bias in the order of [graph.Attention]. Queries and keys are padded to the
// values' size with zeros, which stay zeros in training, and the queries make up for that size's smaller scale.
func inThirds(p *graph.Param, count, keySize, size int) *graph.Param {
	if p == nil {
		return nil
	}
	width, rest := product(p.Dims[1:]), p.Data
	thirds := &graph.Param{Dims: slices.Concat([]int{3 * count * size}, p.Dims[1:]), Data: make([]float32, 3*count*size*width)}
	for head := range count {
		for third, rows := range []int{keySize, keySize, size} {
			copy(thirds.Data[(third*count+head)*size*width:], rest[:rows*width])
			rest = rest[rows*width:]
		}
	}
	for i := range count * size * width {
		thirds.Data[i] *= float32(math.Sqrt(float64(size) / float64(keySize)))
	}
	return thirds
}

// attendYOLOValues multiplies the values by the transposed probabilities.
func attendYOLOValues(c *call) (value, error) {
	v, p := c.symbolic(), c.in[1].(heads)
	source := c.layers[v.source]
	isValues := source.op == graph.Op(lastThird(p.qkv)) && source.in[0] == p.qkv.source && v.pending == nil
	if !isValues || !p.is(probabilities, keyAxis, tokenAxis) || v.dims[1] != p.lengths[numberAxis] {
		return nil, errAttention
	}
	y, err := c.apply(graph.Attention{Heads: v.dims[1]}, p.qkv)
	y.order, y.dims = v.order, v.dims
	return y.times(float32(p.scale)), err
}

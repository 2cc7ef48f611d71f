package onnx

import (
	"errors"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	operators["LayerNormalization"] = operator{inputs: 2, attributes: "axis epsilon stash_type=1", lower: lowerLayerNorm}
	define(mapping[graph.LayerNorm]{
		write:   writeLayerNorm,
		raise:   func(op graph.LayerNorm) nn.Op { return nn.LayerNormOp{Epsilon: op.Epsilon} },
		weights: []string{"weight", "bias"},
	})
}

// writeLayerNorm moves an image's channels to the last axis, which is the one that ONNX normalises, and back.
func writeLayerNorm(w *writer, op graph.LayerNorm, in []result) result {
	x := in[0]
	if !x.vector {
		x.name = w.node("Transpose", []string{x.name}, withInts("perm", 0, 2, 3, 1))
	}
	x.name = w.node("LayerNormalization", w.withWeights(x), withFloat("epsilon", op.Epsilon))
	if !x.vector {
		x.name = w.node("Transpose", []string{x.name}, withInts("perm", 0, 3, 1, 2))
	}
	return x
}

func lowerLayerNorm(c *call) (value, error) {
	x, err := c.flattened(c.symbolic())
	if err != nil {
		return nil, err
	}
	if axis, err := c.axis(-1); err != nil || axis != len(x.dims)-1 || !x.channelsAlong(axis) {
		return nil, errors.New("it normalises along something other than the channels")
	}
	p, err := c.params(2)
	if err != nil {
		return nil, err
	}
	if p[1] == nil {
		p[1] = repeated(0, x.size.C)
	}
	return c.apply(graph.LayerNorm{Scale: p[0], Shift: p[1], Epsilon: c.float("epsilon", onlyAttribute, 1e-5)}, x)
}

// repeated is a parameter with one value for all channels.
func repeated(value float32, channels int) *graph.Param {
	return &graph.Param{Dims: []int{channels}, Data: slices.Repeat([]float32{value}, channels)}
}

package nn

import "github.com/cnn/cnn/internal/graph"

// LayerNormOp normalises each pixel or token over its channels. Its weights are "weight" and "bias", each [channels].
type LayerNormOp struct {
	Epsilon float32 `json:"epsilon"`
}

func init() { define(LayerNorm()) }

// LayerNorm is layer normalisation with PyTorch's defaults.
func LayerNorm() LayerNormOp { return LayerNormOp{Epsilon: 1e-5} }

// Kind implements [Layer].
func (LayerNormOp) Kind() string { return "layernorm" }

func (n LayerNormOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	return graph.LayerNorm{Scale: w.take("weight", constant(1), in.C), Shift: w.take("bias", constant(0), in.C), Epsilon: n.Epsilon}, nil
}

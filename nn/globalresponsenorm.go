package nn

import "github.com/cnn/cnn/internal/graph"

// GlobalResponseNormOp adds to each channel a multiple of itself, which grows with its strength over the
// whole image compared with the others. Its weights are "weight" and "bias", each [channels].
type GlobalResponseNormOp struct {
	Epsilon float32 `json:"epsilon"`
}

func init() { define(GlobalResponseNorm()) }

// GlobalResponseNorm is the norm of ConvNeXt V2, with timm's defaults. A new one passes its input on.
func GlobalResponseNorm() GlobalResponseNormOp { return GlobalResponseNormOp{Epsilon: 1e-6} }

// Kind implements [Layer].
func (GlobalResponseNormOp) Kind() string { return "globalresponsenorm" }

func (n GlobalResponseNormOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	return graph.GlobalResponseNorm{Scale: w.take("weight", constant(0), in.C), Shift: w.take("bias", constant(0), in.C), Epsilon: n.Epsilon}, nil
}

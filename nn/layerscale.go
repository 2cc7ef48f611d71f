package nn

import "github.com/cnn/cnn/internal/graph"

// LayerScaleOp multiplies each channel by a learned factor. Its weight is "gamma", [channels].
type LayerScaleOp struct {
	Initial float32 `json:"initial"` // each factor of a new layer
}

func init() { define(LayerScale(1e-6), "initial") }

// LayerScale starts with every factor at initial. A small one lets a new residual block pass its input on.
func LayerScale(initial float32) LayerScaleOp { return LayerScaleOp{initial} }

// Kind implements [Layer].
func (LayerScaleOp) Kind() string { return "layerscale" }

func (s LayerScaleOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	return graph.LayerScale{Scale: w.take("gamma", constant(s.Initial), in.C)}, nil
}

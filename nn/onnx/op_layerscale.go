package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// On the way in it is a Mul by a constant, which goes into the weights of the layer before.
func init() {
	define(mapping[graph.LayerScale]{
		write: func(w *writer, op graph.LayerScale, in []result) result {
			return result{name: w.node("Mul", []string{in[0].name, w.alongChannels(op.Scale, in[0])}), vector: in[0].vector}
		},
		raise:   always[graph.LayerScale](nn.LayerScale(1)),
		weights: []string{"gamma"},
	})
}

// alongChannels shapes a parameter of [channels] so that ONNX broadcasts it over x.
func (w *writer) alongChannels(p *graph.Param, x result) string {
	if x.vector {
		return p.Name
	}
	return w.node("Reshape", []string{p.Name, w.list(x.size.C, 1, 1)})
}

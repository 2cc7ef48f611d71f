// Stochastic depth in training, [N,H,W,C] -> [N,H,W,C]: dropout with one random number for each image.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitStochasticDepth) }

func emitStochasticDepth(e *emitter, l *layer, op graph.StochasticDepth, in []*value) *value {
	mask, t := e.NewTensor(graph.Shape{H: 1, W: 1, C: l.shape.C}, plan.FP32), e.training
	e.Serial("stochastic depth", func(w *plan.Worker) {
		for image := range w.Images {
			factor := 1 / (1 - op.Rate)
			if uniform := float64(splitMix64(t.firstCounter(l)+uint64(image))) / (1 << 64); uniform < float64(op.Rate) {
				factor = 0
			}
			at := plan.Block{Image: image, Images: 1, Rows: 1}.Region(mask.Shape, mask.Depth, 1)
			w.Fill(mask.View(w, at), at.Extent, factor)
		}
	}, mask)
	return masked(in[0], plan.Broadcast(mask, l.shape.H))
}

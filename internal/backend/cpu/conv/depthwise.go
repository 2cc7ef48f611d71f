// Depthwise convolution, in which each channel reads only itself: [N,H,W,C] x [KH*KW,C] -> [N,OH,OW,C].
// It is always in float32.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type depthwise struct{}

func (a depthwise) forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy {
	return a.product(b, c.forwardPhases(x, w)).emit(b, e)
}

func (a depthwise) inputGradient(b *plan.Builder, c Spec, dy plan.Lazy, w weights, dx *plan.Tensor) {
	a.product(b, c.backwardPhases(b, dy, w)).emit(b, Epilogue{Out: dx})
}

func (a depthwise) weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, g Gradients) {
	a.product(b, c.forwardPhases(x, weights{Filter: c.filter})).emitWeightGradient(b, c, dy, g, kernel.Float32)
}

func (depthwise) product(b *plan.Builder, p polyphase) *direct {
	tile, width := p.inputTile(), p.weights.widest()
	tile.Pixel, tile.Padded = width, true // one table serves panels of every width
	depth, rowValues := b.Depth(p.in.C), p.rowValues(b.Target)
	if plan.IsInlined(p.x) { // only a panel of the input exists at a time
		depth, rowValues = width, 0
	}
	parts := cutIntoTasks(b.Target, tile, p.weights.Filter, depth, rowValues)
	return p.tabulate(b, &direct{tile: tile, operand: panelOperand{tile}, depth: width, parts: parts})
}

// panelOperand stages one panel's channels at a time, which stay in the nearest cache.
type panelOperand struct{ tile *plan.InputTile }

func (panelOperand) stage(*plan.Worker, plan.Block) []float32 { return nil }

func (o panelOperand) forPanel(w *plan.Worker, at plan.Block, p panel, _ []float32) []float32 {
	return o.tile.Stage(w, at, p.channel, p.width, plan.FP32).Data
}

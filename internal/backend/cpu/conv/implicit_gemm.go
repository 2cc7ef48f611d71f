// Indirect (implicit) GEMM, the direct convolution that suits any shape:
// [N,H,W,C] x [KH*KW*C,F] -> [N,OH,OW,F].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type implicitGemm struct {
	format kernel.Format // in which it multiplies
}

func (a implicitGemm) forward(b *plan.Builder, c Spec, x plan.Lazy, w weights, e Epilogue) plan.Lazy {
	return a.product(b, c.forwardPhases(x, w)).emit(b, e)
}

func (a implicitGemm) inputGradient(b *plan.Builder, c Spec, dy plan.Lazy, w weights, dx *plan.Tensor) {
	a.product(b, c.backwardPhases(b, dy, w)).emit(b, Epilogue{Out: dx})
}

func (a implicitGemm) weightGradient(b *plan.Builder, c Spec, x, dy plan.Lazy, g Gradients) {
	d := implicitGemm{plan.FP32}.product(b, c.forwardPhases(x, weights{Filter: c.filter}))
	d.emitWeightGradient(b, c, dy, g, a.format.Precision)
}

func (a implicitGemm) product(b *plan.Builder, p polyphase) *direct {
	d := &direct{tile: p.inputTile(), format: a.format, precision: a.format.Precision, depth: b.Depth(p.in.C)}
	if _, raw := p.x.(plan.Input); raw && a.format == plan.FP32 && p.in.C != d.depth { // the caller's rows are copied whole
		d.operand, d.depth = newPackedOperand(d.tile, a.format), p.in.C
	} else {
		d.operand = &vectorOperand{tile: d.tile, depth: d.depth, format: a.format}
	}
	d.parts = cutIntoTasks(b.Target, d.tile, p.weights.Filter, d.depth, p.rowValues(b.Target))
	return p.tabulate(b, d)
}

// vectorOperand stages pixels of whole vectors.
type vectorOperand struct {
	sharedByPanels
	tile   *plan.InputTile
	depth  int
	format kernel.Format
}

func (o *vectorOperand) stage(w *plan.Worker, at plan.Block) []float32 {
	return o.tile.Stage(w, at, 0, o.depth, o.format).Data
}

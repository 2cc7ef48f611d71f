// Layer normalisation over the channels, [N,H,W,C] -> [N,H,W,C]. Its result and its gradient are stored,
// since a lazy tensor may be read a few channels at a time.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitLayerNorm) }

type layerNorm struct {
	x            plan.Lazy
	scale, shift *parameter
	common       kernel.LayerNorm // the arguments that all regions share
}

func emitLayerNorm(e *emitter, l *layer, op graph.LayerNorm, in []*value) *value {
	x, out := in[0], e.NewTensor(l.shape, l.format)
	n := &layerNorm{x: x.Lazy, scale: e.parameter(op.Scale), shift: e.parameter(op.Shift)}
	n.common = kernel.LayerNorm{
		Scale: n.scale.weights(), Shift: n.shift.weights(), Mask: plan.Allocate(out.Depth),
		Share: 1 / float32(l.shape.C), Epsilon: op.Epsilon,
	}
	copy(n.common.Mask, plan.Filled(l.shape.C, 1))
	e.ByRegion("layer norm", l.shape, func(w *plan.Worker, at plan.Region, _ int) {
		n.fill(w, out, at, func(args kernel.LayerNorm) { w.LayerNorm(&args) })
	}, n.x, out)
	return &value{Lazy: out, back: func(dy plan.Lazy) {
		dx := e.NewTensor(l.shape, l.compact(e.Target, l.shape))
		n.emitBackward(e.Builder, dy, dx)
		x.addGradient(func() plan.Lazy { return dx })
	}}
}

// fill has run compute a region of out in float32, and narrows it if need be.
func (n *layerNorm) fill(w *plan.Worker, out *plan.Tensor, at plan.Region, run func(kernel.LayerNorm)) {
	args, wide := n.common, out.View(w, at)
	if out.Format != plan.FP32 {
		wide = w.TakeView(plan.FP32, at.Extent)
	}
	args.Pixels, args.Out, args.X = at.Rows*at.Pixels, wide.Data, w.ReadContiguous(n.x, at, plan.FP32).Data
	run(args)
	if out.Format != plan.FP32 {
		w.Map(kernel.Copy, &kernel.Map{Extent: at.Extent, Out: out.View(w, at), X: wide})
	}
}

func (n *layerNorm) emitBackward(b *plan.Builder, dy plan.Lazy, dx *plan.Tensor) {
	sums := b.NewMoments(dx.Shape)
	sums.Reserve(b.Batch, b.Strips(dx.Shape), 1)
	b.ByRegion("layer norm", dx.Shape, func(w *plan.Worker, at plan.Region, strip int) {
		n.fill(w, dx, at, func(args kernel.LayerNorm) {
			partial := sums.Start(strip, at)
			args.DY, args.ScaleGradient, args.ShiftGradient = w.ReadContiguous(dy, at, plan.FP32).Data, partial.Sum1, partial.Sum2
			w.LayerNormBackward(&args)
		})
	}, n.x, dy, dx)
	if n.scale.gradient() != nil || n.shift.gradient() != nil {
		b.Serial("norm", func(w *plan.Worker) {
			byScale, byShift := sums.Sums(w.Images)
			n.scale.setGradient(byScale)
			n.shift.setGradient(byShift)
		})
	}
}

// setGradient rounds sums into the gradient, if the parameter learns.
func (p *parameter) setGradient(sums []float64) {
	for c := range p.gradient() {
		p.gradient()[c] = float32(sums[c])
	}
}

// Flattening in PyTorch's order, [N,H,W,C] -> [N,1,1,C*H*W], where fusion could not drop it.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitFlatten) }

func emitFlatten(e *emitter, l *layer, _ graph.Flatten, in []*value) *value {
	x := in[0]
	return &value{Lazy: reshape(e.Builder, x.Lazy, x.shape, l.shape), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy { return reshape(e.Builder, dy, l.shape, x.shape) })
	}}
}

// reshape keeps the values in PyTorch's order.
func reshape(b *plan.Builder, x plan.Lazy, from, to graph.Shape) *plan.Tensor {
	in, out := b.Store(x, from, plan.FP32), b.NewTensor(to, plan.FP32)
	b.Add(&plan.Step{Algorithm: "reshape", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		planes := w.Take(from.Size())
		in.ToPlanes(w, image, planes)
		out.FromPlanes(w, image, planes)
	}}, in, out)
	return out
}

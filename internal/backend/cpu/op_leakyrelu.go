// Leaky ReLU, [N,H,W,C] -> [N,H,W,C], as (1-slope)·relu(x) + slope·x, from the kernels of other layers.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitLeakyReLU) }

func emitLeakyReLU(e *emitter, l *layer, op graph.LeakyReLU, in []*value) *value {
	times := func(x plan.Lazy, factor float32) plan.Lazy {
		scaled := e.NewPointwise(x, l.shape.C, kernel.Identity)
		scaled.Scale = plan.Filled(len(scaled.Scale), factor)
		return scaled
	}
	// It is stored, since a chain of lazy tensors that each read their input twice would double at each link.
	mix := func(positive, all plan.Lazy) plan.Lazy {
		return e.Store(plan.Sum(times(positive, 1-op.Slope), times(all, op.Slope)), l.shape, plan.FP32)
	}
	x := in[0]
	relu := e.NewPointwise(x.Lazy, l.shape.C, kernel.ReLU)
	return &value{Lazy: mix(relu, x.Lazy), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy { return mix(relu.Gradient(dy), dy) })
	}}
}

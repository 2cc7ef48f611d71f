// Activations, [N,H,W,C] -> [N,H,W,C]. Their results and gradients are lazy.

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitActivation) }

func emitActivation(e *emitter, l *layer, _ graph.Activation, in []*value) *value {
	x := in[0]
	if l.maxPool != nil {
		pooled := emitFusedMaxPool(e, l, x)
		y := e.NewPointwise(pooled.Lazy, x.shape.C, l.activation)
		return &value{Lazy: y, back: func(dy plan.Lazy) { pooled.back(y.Gradient(dy)) }}
	}
	y := e.NewPointwise(x.Lazy, x.shape.C, l.activation)
	return &value{Lazy: y, back: func(dy plan.Lazy) { x.addGradient(func() plan.Lazy { return y.Gradient(dy) }) }}
}

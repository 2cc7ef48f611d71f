// Elementwise products, [N,H,W,C] x [N,H,W,C], and the gates of squeeze-and-excitation, [N,H,W,C] x [N,1,1,C].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitMultiply) }

func emitMultiply(e *emitter, l *layer, _ graph.Multiply, in []*value) *value {
	x, y := in[0], in[1]
	if x.shape == y.shape {
		product := func(a, b plan.Lazy) plan.Lazy { return e.Store(plan.Product(a, b), l.shape, plan.FP32) }
		return &value{Lazy: product(x.Lazy, y.Lazy), back: func(dy plan.Lazy) {
			x.addGradient(func() plan.Lazy { return product(dy, y.Lazy) })
			y.addGradient(func() plan.Lazy { return product(dy, x.Lazy) })
		}}
	}
	gate := plan.Broadcast(e.Store(y.Lazy, y.shape, plan.FP32), l.shape.H)
	return &value{Lazy: plan.Product(x.Lazy, gate), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy { return plan.Product(dy, gate) })
		y.addGradient(func() plan.Lazy { return sumOverPixels(e.Builder, plan.Product(dy, x.Lazy), l.shape, 1) })
	}}
}

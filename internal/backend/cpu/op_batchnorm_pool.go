// A max pool moved ahead of the batch norm and the activation before it, [N,H,W,C] -> [N,OH,OW,C]. Both
// keep the order of a channel's values, or reverse it where the scale is negative. They and the norm's
// gradient then work on the pool's result, which is a fraction of its input.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

type pooledNorm struct {
	signed *plan.Pointwise // the norm's input, negated where the scale is negative
	result *plan.Pointwise // the norm and activation of the pool of that
	centre []float32       // the mean of signed
}

// follow takes over a channel's factors.
func (p *pooledNorm) follow(n *batchNorm, c int) {
	sign := float32(math.Copysign(1, float64(n.Scale[c])))
	p.signed.Scale[c], p.result.Scale[c], p.centre[c] = sign, sign*n.Scale[c], sign*n.mean[c]
}

func (n *batchNorm) emitAfterPool(e *emitter, l *layer, x *value) *value {
	p := &pooledNorm{signed: e.NewPointwise(n.X, n.shape.C, kernel.Identity), centre: plan.Allocate(len(n.mean))}
	signed := &value{Lazy: p.signed, shape: x.shape, learns: true}
	pooled := emitFusedMaxPool(e, l, signed)
	p.result = e.NewPointwise(pooled.Lazy, n.shape.C, n.Activation)
	p.result.Shift, n.pooled = n.Shift, p
	return &value{Lazy: p.result, back: func(dy plan.Lazy) {
		byMaximum := p.result.Gradient(dy)
		byMaximum.A = n.Scale
		pooled.back(byMaximum)
		dx := e.NewPointwise(x.Lazy, x.shape.C, kernel.Identity).Gradient(signed.gradient)
		n.emitGradients(e.Builder, reduceGradient(e.Builder, byMaximum, l.shape, p.centre), dx)
		x.addGradient(func() plan.Lazy { return dx })
	}}
}

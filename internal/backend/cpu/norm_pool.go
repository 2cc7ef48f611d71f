package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// poolMayGoFirst reports whether a max pool alone uses the node in hand, which ends in f, and f keeps
// the order of the values. Then f has less to do after the pool.
func (p *planner) poolMayGoFirst(f kernel.Activation) bool {
	_, following := p.following()
	_, isMaxPool := following.(graph.MaxPool)
	return isMaxPool && f.Monotonic()
}

// poolFirst fuses that pool with the node in hand, and plans it on x.
func (p *planner) poolFirst(x *value) *value {
	next, _ := p.following()
	n := p.graph.Nodes[next]
	p.at, p.name = next, n.Name
	return p.operation(n, []*value{x})
}

// pooledNorm moves a max pool ahead of the batch norm and the activation before it. Both keep the
// order of a channel's values, or reverse it where the scale is negative. The norm's gradient is
// then summed over the pool's result, which is a fraction of its input.
type pooledNorm struct {
	signed *pointwise // the norm's input, negated where the scale is negative
	result *pointwise // the norm and activation of the pool of that
	centre []float32  // the mean of signed
}

func (p *planner) newPooledNorm(n *norm) *pooledNorm {
	result := p.newPointwise(nil, n.shape.C, n.activation)
	result.shift = n.shift
	return &pooledNorm{p.newPointwise(n.x, n.shape.C, kernel.Identity), result, allocate(len(n.mean))}
}

// follow takes over a channel's factors.
func (o *pooledNorm) follow(n *norm, c int) {
	sign := float32(math.Copysign(1, float64(n.scale[c])))
	o.signed.scale[c], o.result.scale[c], o.centre[c] = sign, sign*n.scale[c], sign*n.mean[c]
}

func (p *planner) normAfterPool(n *norm, x *value) *value {
	o := n.pooled
	signed := &value{source: o.signed, shape: x.shape, learns: true}
	pooled := p.poolFirst(signed)
	o.result.x = pooled.source
	return &value{source: o.result, shape: pooled.shape, back: func(dy source) {
		byWinner := o.result.backprop(dy)
		byWinner.a = n.scale
		pooled.back(byWinner)
		dx := p.newPointwise(x.source, x.shape.C, kernel.Identity).backprop(signed.gradient)
		p.normGradient(n, p.sumGradient(byWinner, pooled.shape, o.centre), dx)
		x.receive(func() source { return dx })
	}}
}

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// followsBatch reports whether op is a batch norm that uses each batch's own statistics.
func (p *planner) followsBatch(op graph.Op) bool {
	norm, is := op.(graph.BatchNorm)
	return is && p.training != nil && norm.FollowsBatch()
}

// norm is a batch norm and the activation after it. Its result is never stored: its steps only set
// the factors of the sources that stand for its result and its gradient.
type norm struct {
	*pointwise
	shape                        graph.Shape
	epsilon                      float64
	gamma, beta                  *parameter
	runningMean, runningVariance []float32
	batch                        *moments    // nil for fixed statistics
	mean, inverseDeviation       []float32   // in use
	pooled                       *pooledNorm // or nil
}

func (p *planner) batchNorm(op graph.BatchNorm, x *value) *value {
	n := &norm{pointwise: p.newPointwise(x.source, x.shape.C, kernel.Identity), shape: x.shape, epsilon: float64(op.Epsilon)}
	next, following := p.following()
	if f, is := following.(graph.Activation); is {
		p.at, n.activation = next, kernel.Activation(f)
	}
	n.gamma, n.beta = p.adoptAsIs(op.Scale), p.adoptAsIs(op.Shift)
	mean, variance := p.adoptAsIs(frozen(op.Mean.Data)), p.adoptAsIs(frozen(op.Variance.Data))
	n.runningMean, n.runningVariance = mean.weights(), variance.weights()
	n.mean, n.inverseDeviation = allocate(len(n.scale)), allocate(len(n.scale))
	if p.followsBatch(op) && p.poolMayGoFirst(n.activation) {
		n.pooled = p.newPooledNorm(n)
	}
	switch training := p.training; {
	case p.followsBatch(op):
		training.statistics = append(training.statistics, mean, variance)
		if n.batch = x.moments; n.batch == nil {
			n.batch = p.newMoments(x.shape)
			n.batch.expect(p, p.strips(x.shape), 1)
			p.byRegion("statistics", x.shape, func(w *worker, at region, strip int) { n.batch.gather(w, strip, w.read(n.x, at), at) }, n.x)
		}
		p.serial("norm", func(w *worker) { n.useBatch(w.images, training.normMomentum) })
	case n.gamma.learns() || n.beta.learns():
		p.serial("norm", func(*worker) { n.useRunning() })
	default:
		n.useRunning()
	}
	if n.pooled != nil {
		return p.normAfterPool(n, x)
	}
	return &value{source: n.pointwise, shape: x.shape, back: func(dy source) {
		dx := n.backprop(dy)
		if n.gamma.learns() || n.beta.learns() {
			p.normGradient(n, p.sumGradient(dx, n.shape, n.mean), dx)
		}
		x.receive(func() source { return dx })
	}}
}

func (n *norm) use(c int, mean, variance float64) {
	n.mean[c], n.inverseDeviation[c] = float32(mean), float32(1/math.Sqrt(variance+n.epsilon))
	n.scale[c] = n.gamma.weights()[c] * n.inverseDeviation[c]
	n.shift[c] = n.beta.weights()[c] - n.mean[c]*n.scale[c]
	if n.pooled != nil {
		n.pooled.follow(n, c)
	}
}

func (n *norm) useRunning() {
	for c := range n.shape.C {
		n.use(c, float64(n.runningMean[c]), float64(n.runningVariance[c]))
	}
}

func (n *norm) useBatch(images int, momentum float32) {
	sums, squares := n.batch.sums(images)
	count := float64(images * n.shape.H * n.shape.W)
	for c := range n.shape.C {
		mean := sums[c] / count
		variance := max(squares[c]/count-mean*mean, 0)
		n.use(c, mean, variance)
		if count > 1 {
			n.runningMean[c] += momentum * (n.mean[c] - n.runningMean[c])
			n.runningVariance[c] += momentum * (float32(variance*count/(count-1)) - n.runningVariance[c])
		}
	}
}

// sumGradient sums the gradient before a pointwise's activation, and its product with the centred input.
func (p *planner) sumGradient(b *backprop, shape graph.Shape, centre []float32) *moments {
	m, f := p.newMoments(shape), b.forward
	m.expect(p, p.strips(shape), 1)
	p.byRegion("norm gradient", shape, func(w *worker, at region, strip int) {
		args := m.start(strip, at)
		args.X, args.Y, args.Scale, args.Shift, args.C = w.read(f.x, at), w.read(b.dy, at), f.scale, f.shift, centre
		w.Activated(kernel.Reduce, f.activation, &args)
	}, b)
	return m
}

// normGradient makes the parameters' gradients of those sums, and the factors of the input's.
func (p *planner) normGradient(n *norm, m *moments, dx *backprop) {
	p.serial("norm", func(w *worker) {
		sums, products := m.sums(w.images)
		count := float32(w.images * n.shape.H * n.shape.W)
		for c := range n.shape.C {
			dBeta, dGamma := float32(sums[c]), float32(products[c])*n.inverseDeviation[c]
			if n.pooled != nil {
				dGamma *= n.pooled.signed.scale[c]
			}
			if n.beta.learns() {
				n.beta.slots[backend.Gradient][c] = dBeta
			}
			if n.gamma.learns() {
				n.gamma.slots[backend.Gradient][c] = dGamma
			}
			if n.batch != nil {
				dx.b[c] = -n.scale[c] * n.inverseDeviation[c] * dGamma / count
				dx.c[c] = -n.scale[c]*dBeta/count - dx.b[c]*n.mean[c]
			}
		}
	})
}

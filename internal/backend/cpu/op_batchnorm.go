// Batch normalisation with the activation after it, [N,H,W,C] -> [N,H,W,C]. Its result and its gradient
// are lazy: its steps only reduce to [C], and set their factors.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitBatchNorm) }

type batchNorm struct {
	*plan.Pointwise
	shape                        graph.Shape
	epsilon                      float64
	gamma, beta                  *parameter
	runningMean, runningVariance []float32
	batch                        *plan.Moments // nil for fixed statistics
	mean, inverseDeviation       []float32     // in use
	pooled                       *pooledNorm   // or nil
}

func emitBatchNorm(e *emitter, l *layer, op graph.BatchNorm, in []*value) *value {
	x := in[0]
	n := &batchNorm{Pointwise: e.NewPointwise(x.Lazy, x.shape.C, l.activation), shape: x.shape, epsilon: float64(op.Epsilon)}
	n.gamma, n.beta = e.parameter(op.Scale), e.parameter(op.Shift)
	mean, variance := e.parameter(&graph.Param{Data: op.Mean.Data, Frozen: true}), e.parameter(&graph.Param{Data: op.Variance.Data, Frozen: true})
	n.runningMean, n.runningVariance = mean.weights(), variance.weights()
	n.mean, n.inverseDeviation = plan.Allocate(len(n.Scale)), plan.Allocate(len(n.Scale))
	learns := n.gamma.gradient() != nil || n.beta.gradient() != nil
	switch t := e.training; {
	case e.Training && op.FollowsBatch():
		t.statistics = append(t.statistics, mean, variance)
		if n.batch = x.moments; n.batch == nil {
			n.batch = e.NewMoments(x.shape)
			n.batch.Reserve(e.Batch, e.Strips(x.shape), 1)
			e.ByRegion("statistics", x.shape, func(w *plan.Worker, at plan.Region, strip int) { n.batch.Gather(w, strip, w.Read(n.X, at), at) }, n.X)
		}
		e.Serial("norm", func(w *plan.Worker) { n.useBatch(w.Images, t.normMomentum) })
	case learns:
		e.Serial("norm", func(*plan.Worker) { n.useRunning() })
	default:
		n.useRunning()
	}
	if l.maxPool != nil {
		return n.emitAfterPool(e, l, x)
	}
	return &value{Lazy: n.Pointwise, back: func(dy plan.Lazy) {
		dx := n.Gradient(dy)
		if learns {
			n.emitGradients(e.Builder, reduceGradient(e.Builder, dx, n.shape, n.mean), dx)
		}
		x.addGradient(func() plan.Lazy { return dx })
	}}
}

func (n *batchNorm) use(c int, mean, variance float64) {
	n.mean[c], n.inverseDeviation[c] = float32(mean), float32(1/math.Sqrt(variance+n.epsilon))
	n.Scale[c] = n.gamma.weights()[c] * n.inverseDeviation[c]
	n.Shift[c] = n.beta.weights()[c] - n.mean[c]*n.Scale[c]
	if n.pooled != nil {
		n.pooled.follow(n, c)
	}
}

func (n *batchNorm) useRunning() {
	for c := range n.shape.C {
		n.use(c, float64(n.runningMean[c]), float64(n.runningVariance[c]))
	}
}

func (n *batchNorm) useBatch(images int, momentum float32) {
	sums, squares := n.batch.Sums(images)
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

// reduceGradient sums the gradient before the activation, and its product with the centred input.
func reduceGradient(b *plan.Builder, g *plan.PointwiseGradient, shape graph.Shape, centre []float32) *plan.Moments {
	m, f := b.NewMoments(shape), g.Forward
	m.Reserve(b.Batch, b.Strips(shape), 1)
	b.ByRegion("norm gradient", shape, func(w *plan.Worker, at plan.Region, strip int) {
		args := m.Start(strip, at)
		args.X, args.Y, args.Scale, args.Shift, args.C = w.Read(f.X, at), w.Read(g.DY, at), f.Scale, f.Shift, centre
		w.Activated(kernel.Reduce, f.Activation, &args)
	}, g)
	return m
}

// emitGradients makes the parameters' gradients of those sums, and the factors of the input's.
func (n *batchNorm) emitGradients(b *plan.Builder, m *plan.Moments, dx *plan.PointwiseGradient) {
	gammaGradient, betaGradient := n.gamma.gradient(), n.beta.gradient()
	b.Serial("norm", func(w *plan.Worker) {
		sums, products := m.Sums(w.Images)
		count := float32(w.Images * n.shape.H * n.shape.W)
		for c := range n.shape.C {
			dBeta, dGamma := float32(sums[c]), float32(products[c])*n.inverseDeviation[c]
			if n.pooled != nil {
				dGamma *= n.pooled.signed.Scale[c]
			}
			if betaGradient != nil {
				betaGradient[c] = dBeta
			}
			if gammaGradient != nil {
				gammaGradient[c] = dGamma
			}
			if n.batch != nil {
				dx.B[c] = -n.Scale[c] * n.inverseDeviation[c] * dGamma / count
				dx.C[c] = -n.Scale[c]*dBeta/count - dx.B[c]*n.mean[c]
			}
		}
	})
}

// Global response normalisation, [N,H,W,C] -> [N,H,W,C]. Its steps only reduce to [N,C] and make factors of
// that size. Its result, x·gate + shift, and its gradient, dy·gate + x·feedback, are lazy.

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func init() { register(emitGlobalResponseNorm) }

type responseNorm struct {
	scale, shift *parameter
	epsilon      float64
	squares      *plan.Tensor // [N,1,1,C]: the sums of x² over the pixels
}

func emitGlobalResponseNorm(e *emitter, l *layer, op graph.GlobalResponseNorm, in []*value) *value {
	x := e.Store(in[0].Lazy, l.shape, l.compact(e.Target, l.shape)) // it follows GELU, and is read many times
	n := &responseNorm{e.parameter(op.Scale), e.parameter(op.Shift), float64(op.Epsilon), sumOverPixels(e.Builder, plan.Product(x, x), l.shape, 1)}
	gates := e.NewTensor(n.squares.Shape, plan.FP32)
	e.Add(&plan.Step{Algorithm: "response", Tasks: plan.PerImage, Run: func(w *plan.Worker, image int) {
		norms, inverseMean := n.norms(w, image)
		gate := vectorOf(w, gates, image)
		clear(gate)
		for c, norm := range norms {
			gate[c] = 1 + n.scale.weights()[c]*norm*inverseMean
		}
	}}, n.squares, gates)
	gate := plan.Broadcast(gates, l.shape.H)
	y := e.NewPointwise(plan.Product(x, gate), l.shape.C, kernel.Identity)
	y.Shift = n.shift.weights()
	return &value{Lazy: y, back: func(lazy plan.Lazy) {
		dy := e.Store(lazy, l.shape, l.compact(e.Target, l.shape))
		feedback := n.emitBackward(e.Builder, sumOverPixels(e.Builder, dy, l.shape, 1), sumOverPixels(e.Builder, plan.Product(dy, x), l.shape, 1))
		in[0].addGradient(func() plan.Lazy {
			return plan.Sum(plan.Product(dy, gate), plan.Product(x, plan.Broadcast(feedback, l.shape.H)))
		})
	}}
}

// vectorOf is an image's part of a tensor of [N,1,1,C] in float32, with its padding.
func vectorOf(w *plan.Worker, t *plan.Tensor, image int) []float32 {
	return t.View(w, plan.Region{Row: image}).Data[:t.Depth]
}

// norms gives the Euclidean norm of each of an image's channels, in scratch, and what turns them into responses.
func (n *responseNorm) norms(w *plan.Worker, image int) (norms []float32, inverseMean float32) {
	norms, squares, sum := w.Take(n.squares.Shape.C), vectorOf(w, n.squares, image), 0.0
	for c := range norms {
		norms[c] = float32(math.Sqrt(float64(squares[c])))
		sum += float64(norms[c])
	}
	return norms, float32(1 / (sum/float64(len(norms)) + n.epsilon))
}

// emitBackward takes the sums of dy and of dy·x over the pixels. It sets the parameters' gradients, and
// gives the feedback: the gradient by each norm, divided by that norm.
func (n *responseNorm) emitBackward(b *plan.Builder, sums, products *plan.Tensor) *plan.Tensor {
	feedbacks := b.NewTensor(n.squares.Shape, plan.FP32)
	byScale, byShift := make([]float64, feedbacks.Depth), make([]float64, feedbacks.Depth)
	b.Serial("response", func(w *plan.Worker) {
		clear(byScale)
		clear(byShift)
		for image := range w.Images {
			w.Release(0)
			norms, inverseMean := n.norms(w, image)
			scale, sum, product, feedback := n.scale.weights(), vectorOf(w, sums, image), vectorOf(w, products, image), vectorOf(w, feedbacks, image)
			var throughMean float32
			for c, norm := range norms {
				byShift[c] += float64(sum[c])
				byScale[c] += float64(product[c] * norm * inverseMean)
				throughMean += scale[c] * product[c] * norm * inverseMean / float32(len(norms))
			}
			clear(feedback)
			for c, norm := range norms {
				if norm > 0 { // PyTorch too takes the slope at zero to be zero
					feedback[c] = (scale[c]*product[c] - throughMean) * inverseMean / norm
				}
			}
		}
		n.scale.setGradient(byScale)
		n.shift.setGradient(byShift)
	}, n.squares, sums, products, feedbacks)
	return feedbacks
}

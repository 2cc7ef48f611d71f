// Local response normalisation, [N,H,W,C] -> [N,H,W,C]. With Σ over a window of channels, and a = alpha/size:
//
//	s = bias + a·Σx²     y = x·s^-beta     dx = dy·s^-beta - 2·a·beta·x·Σ(dy·y/s)

package cpu

import (
	"math"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() { register(emitLocalResponseNorm) }

func emitLocalResponseNorm(e *emitter, l *layer, op graph.LocalResponseNorm, in []*value) *value {
	input, a, reach := shaped{in[0].Lazy, l.shape}, op.Alpha/float32(op.Size), op.Size/2
	forward := func(w *plan.Worker, y []float32, in [2][]float32) {
		x := in[0]
		for c, sum := range windowSums(w, x, x, reach) {
			y[c] = x[c] * inversePower(op.Bias+a*sum, op.Beta)
		}
	}
	backward := func(w *plan.Worker, dx []float32, in [2][]float32) {
		x, dy := in[0], in[1]
		shares := windowSums(w, x, x, reach)
		for c, sum := range shares {
			s := op.Bias + a*sum
			dx[c] = dy[c] * inversePower(s, op.Beta)
			shares[c] = dx[c] / s
		}
		for c, sum := range windowSums(w, x, shares, reach) {
			dx[c] -= 2 * a * op.Beta * x[c] * sum
		}
	}
	return &value{Lazy: byPixel(e.Builder, "local response norm", l.shape, forward, input), back: func(dy plan.Lazy) {
		in[0].addGradient(func() plan.Lazy {
			return byPixel(e.Builder, "local response norm", l.shape, backward, input, shaped{dy, l.shape})
		})
	}}
}

// windowSums gives, in scratch, the sum of x·y over the channels within reach of each one.
func windowSums(w *plan.Worker, x, y []float32, reach int) []float32 {
	sums := w.Take(len(x))
	for c := range sums {
		var sum float32
		for near := max(c-reach, 0); near < min(c+reach+1, len(x)); near++ {
			sum += x[near] * y[near]
		}
		sums[c] = sum
	}
	return sums
}

// inversePower is s^-beta.
func inversePower(s, beta float32) float32 {
	if beta == 0.75 { // as in nearly every network, and square roots are far quicker than Pow
		root := float32(math.Sqrt(float64(s)))
		return 1 / (root * float32(math.Sqrt(float64(root))))
	}
	return float32(math.Pow(float64(s), -float64(beta)))
}

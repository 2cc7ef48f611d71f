package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(r *reference, op graph.BatchNorm, in []batch) formula {
		mean, variance := Widen(op.Mean.Data), Widen(op.Variance.Data)
		if r.training && !op.Scale.Frozen && !op.FixedStatistics {
			mean, variance = in[0].statistics()
		}
		scale, shift := r.param(op.Scale), r.param(op.Shift)
		return func(n, y, x, c int) float64 {
			return (in[0].at(n, y, x, c)-mean[c])/math.Sqrt(variance[c]+float64(op.Epsilon))*scale[c] + shift[c]
		}
	})
}

func (b batch) statistics() (mean, variance []float64) {
	mean, variance = make([]float64, b.C), make([]float64, b.C)
	count := float64(len(b.values) / b.C)
	for i, value := range b.values {
		mean[i%b.C] += value / count
	}
	for i, value := range b.values {
		variance[i%b.C] += (value - mean[i%b.C]) * (value - mean[i%b.C]) / count
	}
	return mean, variance
}

package cpu

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// fuse takes in the batch norm, sum and activation after a convolution, as far as none of them learns.
func (p *planner) fuse(op graph.Conv, e *epilogue) graph.Conv {
	for next, following := p.following(); following != nil && !p.learns[next]; next, following = p.following() {
		switch following := following.(type) {
		case graph.BatchNorm:
			if e.residual != nil {
				return op
			}
			op = foldNorm(op, following)
		case graph.Add:
			in := p.graph.Nodes[next].In
			other := p.values[in[1-slices.Index(in, p.at)]]
			if other == nil || e.residual != nil {
				return op
			}
			var stored bool
			if e.residual, stored = other.source.(*tensor); !stored {
				e.residual = p.store(other.source, other.shape)
			}
		case graph.Activation:
			p.at, e.activation = next, kernel.Activation(following)
			return op
		default:
			return op
		}
		p.at = next
	}
	return op
}

// foldNorm makes one convolution of a convolution and a batch norm with fixed statistics.
func foldNorm(op graph.Conv, norm graph.BatchNorm) graph.Conv {
	weight, bias := slices.Clone(op.Weight.Data), make([]float32, len(norm.Scale.Data))
	if op.Bias != nil {
		copy(bias, op.Bias.Data)
	}
	size := len(weight) / len(bias)
	for c := range bias {
		scale := norm.Scale.Data[c] / float32(math.Sqrt(float64(norm.Variance.Data[c]+norm.Epsilon)))
		bias[c] = (bias[c]-norm.Mean.Data[c])*scale + norm.Shift.Data[c]
		for i := c * size; i < (c+1)*size; i++ {
			weight[i] *= scale
		}
	}
	op.Weight, op.Bias = frozen(weight), frozen(bias)
	return op
}

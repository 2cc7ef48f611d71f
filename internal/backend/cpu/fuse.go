package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// fuse takes in the batch norm, sum and activation after a convolution, as far as none of them learns.
func (p *planner) fuse(op graph.Conv, e *epilogue) graph.Conv {
	for next, following := p.following(); following != nil && !p.Learns[next]; next, following = p.following() {
		switch following := following.(type) {
		case graph.BatchNorm:
			if e.residual != nil {
				return op
			}
			op.Weight, op.Bias = graph.FoldNorm(op.Weight, op.Bias, &following)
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

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

func (p *planner) usesBFloat16() bool { return p.BFloat16 && p.kernels.Has(kernel.BFloat16) }

// precision is the narrowest that a convolution's direct products may have.
func (p *planner) precision(c conv) kernel.Precision {
	switch {
	case c.weights.lanewise: // it is channels that go in pairs and fours
	case p.training == nil && c.input.Low < c.input.High && p.kernels.Has(kernel.Int8):
		return kernel.Int8
	case p.usesBFloat16():
		return kernel.BFloat16
	}
	return kernel.Float32
}

// operandFormat is the format in which a direct convolution stages its input.
func (p *planner) operandFormat(c conv) kernel.Format {
	if precision := p.precision(c); precision != kernel.Int8 {
		return kernel.Format{Precision: precision}
	}
	return kernel.Bytes(c.input.Low, c.input.High)
}

// formatRead is the format in which a convolution would have its input stored.
func (p *planner) formatRead(c conv) kernel.Format {
	if _, faster := p.winogradTile(c, true); faster || p.readsRuns(c) {
		return floats
	}
	return p.operandFormat(c)
}

// named is what a precision adds to an algorithm's name.
func named(p kernel.Precision) string { return []string{"", " bf16", " int8"}[p] }

// compact is the format for a tensor that need not be float32. When training in bfloat16 it is kept
// that way too, unless it is small enough to stay in the caches.
func (p *planner) compact(s graph.Shape) kernel.Format {
	if p.Learns[p.at] && p.usesBFloat16() && p.batch*s.Size() > p.cached {
		return halves
	}
	return floats
}

// resultFormat is the format for the node in hand. Where nothing learns, that is the one in which its
// users multiply, if they agree, so that they read it where it lies. Sums take any, and get forSums by themselves.
func (p *planner) resultFormat(s graph.Shape, forSums kernel.Format) kernel.Format {
	if p.Learns[p.at] || p.IsOutput[p.at] {
		return p.compact(s)
	}
	var wanted []kernel.Format
	for _, user := range p.Users[p.at] {
		n := p.graph.Nodes[user]
		switch op := n.Op.(type) {
		case graph.Add:
		case graph.Conv:
			wanted = append(wanted, p.formatRead(p.describe(op, nil, s, n.Shape)))
		default:
			return floats
		}
	}
	switch wanted = slices.Compact(wanted); len(wanted) {
	case 0:
		return forSums
	case 1:
		return wanted[0]
	}
	return floats
}

package engine

import "github.com/cnn/cnn/internal/kernel"

// HasBFloat16 reports whether the instruction set in use multiplies in bfloat16.
func HasBFloat16() bool { return has(kernel.BFloat16) }

// HasInt8 reports whether the instruction set in use multiplies in int8.
func HasInt8() bool { return has(kernel.Int8) }

func has(p kernel.Precision) bool {
	set, err := kernel.Best()
	return err == nil && set.Has(p)
}

// Range is the values that a layer's input takes. The zero Range is unknown.
type Range struct{ Low, High float32 }

// precision is the narrowest that a convolution's direct products may have.
func (p *planner) precision(c conv) kernel.Precision {
	switch {
	case c.weights.lanewise: // it is channels that go in pairs and fours
	case p.training == nil && c.input.Low < c.input.High && p.kernels.Has(kernel.Int8):
		return kernel.Int8
	case p.BFloat16 && p.kernels.Has(kernel.BFloat16):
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

// pairs packs each of the first n values with the one that lies apart further on, or with zero where none does.
func (w *worker) pairs(x []float32, n, apart int) []float32 {
	out, both := w.take(n), min(max(len(x)-apart, 0)/w.Lanes*w.Lanes, n)
	w.Pair(&kernel.Pairing{Out: out, X: x[:both], Y: x[min(apart, len(x)):]})
	clear(out[both:])
	w.Pair(&kernel.Pairing{Out: out[both:], X: x[both:n], Y: out[both:]})
	return out
}

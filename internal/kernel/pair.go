package kernel

import "math"

// Pairing holds the arguments of [Set.Pair]. X is whole vectors.
type Pairing struct{ Out, X, Y []float32 }

// Pair packs each X with the Y in the same place, as bfloat16.
func (s *Set) Pair(p *Pairing) {
	if len(p.X) > 0 {
		s.pair(onStack(p))
	}
}

func pairTwin(p *Pairing) {
	for i, x := range p.X {
		p.Out[i] = math.Float32frombits(toBFloat16(x) | toBFloat16(p.Y[i])<<16)
	}
}

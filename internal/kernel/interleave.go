// Packing for the bfloat16 dot product, in what oneDNN calls the VNNI layout: [N], [N] float32 -> [N,2] bfloat16.

package kernel

import "math"

// Interleave holds the arguments of [Set.Interleave]. X is whole vectors.
type Interleave struct{ Out, X, Y []float32 }

// Interleave packs each X with the Y in the same place, as bfloat16.
func (s *Set) Interleave(args *Interleave) {
	if len(args.X) > 0 {
		s.routines.Interleave(onStack(args))
	}
}

func interleaveTwin(args *Interleave) {
	for i, x := range args.X {
		args.Out[i] = math.Float32frombits(toBFloat16(x) | toBFloat16(args.Y[i])<<16)
	}
}

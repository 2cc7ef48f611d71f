package kernel

import "slices"

// ISA is what an instruction set's routines look like from outside: the sizes and precisions that a
// plan is built around. The generator and the portable twins both follow it.
type ISA struct {
	Name         string      // as CNN_ISA spells it
	Lanes        int         // float32 values in a vector
	Heights      []int       // rows of the tallest [Gemm] tile that is 1, 2, ... vectors wide
	Narrow       []Precision // those that it has besides float32
	SignedBytes  bool        // both operands of its products in int8 are signed
	GroupedBytes bool        // those products take their weights from [GroupBytes]
	RowPairs     bool        // it has [Set.Pairs]
}

// Has reports whether the instruction set has routines in a precision.
func (isa ISA) Has(p Precision) bool { return p == Float32 || slices.Contains(isa.Narrow, p) }

// The instruction sets that have assembly.
var (
	AVX512 = ISA{Name: "avx512", Lanes: 16, Heights: []int{8, 8, 8, 6}, Narrow: []Precision{BFloat16, Int8}, RowPairs: true}
	AVX2   = ISA{Name: "avx2", Lanes: 8, Heights: []int{8, 6, 4}, Narrow: []Precision{Int8, Int16}, GroupedBytes: true}
	NEON   = ISA{Name: "neon", Lanes: 4, Heights: []int{8, 8, 8, 6}, Narrow: []Precision{Int8}, SignedBytes: true}
)

// Portable is plain Go, for processors that have none of the above.
func Portable() *Set { return ISA{Name: "portable", Lanes: 8, Heights: []int{4}}.inGo() }

// Twins gives the portable twin of every instruction set, AVX-512's first, whatever this processor runs.
// With them a test reaches the plans of other machines, those in narrow precisions too.
func Twins() []*Set { return []*Set{AVX512.Twin(), AVX2.Twin(), NEON.Twin()} }

// Twin is portable Go with the sizes and precisions of an instruction set. Unlike assembly, it checks every bound.
func (isa ISA) Twin() *Set {
	isa.Name += " twin"
	return isa.inGo()
}

// Twin is the twin of s's instruction set, less the precisions that s lacks on this processor.
func (s *Set) Twin() *Set {
	twin := s.isa.Twin()
	for p := range Precisions {
		if !s.Has(p) {
			twin.routines.Gemm[p] = nil
		}
	}
	return twin
}

func (isa ISA) inGo() *Set {
	s := NewSet(isa, Routines{SGD: sgdTwin, Adam: adamTwin, Interleave: interleaveTwin})
	s.routines.QuantiseRows, s.routines.QuantiseColumns = quantiseRowsTwin, quantiseColumnsTwin
	s.addGemmTwins()
	s.addLayerNormTwins()
	s.addMapTwins()
	s.addTransformTwins()
	return s
}

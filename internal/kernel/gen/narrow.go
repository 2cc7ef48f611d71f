// The AVX512-BF16 and VNNI instructions: dot products of 2 bfloat16 or 4 bytes in each lane.

package main

import (
	"fmt"
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// These are for amd64 alone, so this file spells its instructions itself.
var (
	bfloat16      = dotProduct("BF16", false, func(r *routine, sum, a, b vector) { r.x86().bfloat16(dotPairs, sum, a, b) })
	unsignedBytes = dotProduct("U8S8", true, func(r *routine, sum, a, b vector) { r.x86().dotBytes(sum, a, b) })
)

func dotProduct(name string, integer bool, dot func(r *routine, sum, a, b vector)) precision {
	return precision{name: name, integer: integer, dot: dot, step: func(g *gemm, sums, factors []vector, at address) {
		terms := g.vector()
		g.broadcast(terms, at)
		for i, sum := range sums {
			dot(g.routine, sum, terms, factors[i])
		}
	}}
}

// dotBytes takes a as unsigned and b as signed. Go's assembler has only AVX-512's encoding, which
// AVX-VNNI lacks: that is VEX.256.66.0F38.W0 50.
func (m *amd64) dotBytes(sum, a, b vector) {
	if m.wide() {
		m.instruction("VPDPBUSD", b, a, sum)
		return
	}
	p0, p1 := ^sum>>3&1<<7|1<<6|^b>>3&1<<5|2, ^a&15<<3|5
	m.r.emit("LONG $%#08x; BYTE $%#02x // {vex} vpdpbusd %d, %d, %d", int(0xc4|p0<<8|p1<<16)|0x50<<24, int(0xc0|sum&7<<3|b&7), sum, a, b)
}

func (m *amd64) toFloats(v vector) { m.instruction("VCVTDQ2PS", v, v) }

func (m *amd64) loadBytes(dst vector, at address) {
	m.instruction("VPMOVZXBD", narrow(at, kernel.Int8), dst)
}

func (m *amd64) storeBytes(at address, levels vector) {
	if half := fmt.Sprint("X", levels); !m.wide() {
		m.instruction("VCVTPS2DQ", levels, levels)
		m.instruction("VPACKSSDW", levels, levels, levels)
		m.instruction("VPERMQ", "$0x08", levels, levels) // packing works within each half of a register
		m.instruction("VPACKUSWB", half, half, half)
		m.instruction("VMOVQ", half, narrow(at, kernel.Int8))
		return
	}
	m.compute(maximum, levels, levels, constant(0))
	m.instruction("VCVTPS2DQ", levels, levels)
	m.instruction("VPMOVUSDB", levels, narrow(at, kernel.Int8))
}

// x86 is the machine, for code that spells instructions which only amd64 has.
func (r *routine) x86() *amd64 { return r.machine.(*amd64) }

// evex is an instruction of the form EVEX.512.prefix.0F38.W0 that Go's assembler lacks.
type evex struct {
	mnemonic       string
	prefix, opcode int // the prefix is 2 for F3, and 3 for F2
}

var (
	dotPairs = evex{"vdpbf16ps", 2, 0x52}
	roundOne = evex{"vcvtneps2bf16", 2, 0x72}
	roundTwo = evex{"vcvtne2ps2bf16", 3, 0x72} // b gives the lower half
)

// bfloat16 encodes one with three registers.
func (m *amd64) bfloat16(op evex, dst, a, b vector) {
	p0 := ^dst>>3&1<<7 | ^b>>4&1<<6 | ^b>>3&1<<5 | ^dst>>4&1<<4 | 2
	p1 := ^a&15<<3 | 4 | vector(op.prefix)
	p2 := 0x40 | ^a>>4&1<<3
	prefix, registers := int(0x62|p0<<8|p1<<16|p2<<24), int(0xc0|dst&7<<3|b&7)
	m.r.emit("LONG $%#08x; WORD $%#04x // %s %d, %d, %d", prefix, op.opcode|registers<<8, op.mnemonic, dst, a, b)
}

// rounded converts a vector into dst, and gives the name of the half register that holds it as bfloat16.
func (r *routine) rounded(dst, v vector) string {
	r.x86().bfloat16(roundOne, dst, 0, v)
	return fmt.Sprint("Y", dst)
}

// storeInterleaved gives the code that rounds a vector into the low or the high bfloat16 of each four
// bytes. Ties go away from zero. Storing the low halves clears the high ones.
func (r *routine) storeInterleaved(high bool) func(address, vector) {
	m := r.x86()
	if high {
		r.emit("MOVL $0xaaaaaaaa, AX")
		r.emit("KMOVD AX, K2")
	}
	return func(at address, v vector) {
		r.scope(func() {
			rounded := r.vector()
			m.instruction("VPADDD", constant(math.Float32frombits(0x8000)), v, rounded)
			if high {
				m.instruction("VMOVDQU16", rounded, "K2", at)
			} else {
				m.instruction("VPSRLD", "$16", rounded, rounded)
				r.store(at, rounded)
			}
		})
	}
}

func writeInterleave(f *file) string {
	if !f.Has(kernel.BFloat16) {
		return ""
	}
	return fmt.Sprintf("Interleave: %s,\n", f.routine("interleaveBF16", "Interleave", func(r *routine) {
		m, index := r.x86(), r.register()
		at := r.arrays(index, "Out", "X", "Y")
		r.eachVector(index, r.length("X"), func() {
			low, high := r.loaded(at["X"]), r.loaded(at["Y"])
			m.instruction("VPMOVZXWD", r.rounded(low, low), low)
			m.instruction("VPMOVZXWD", r.rounded(high, high), high)
			r.shiftLeft(high, high, 16)
			m.instruction("VPORD", high, low, low)
			r.store(at["Out"], low)
		})
	}))
}

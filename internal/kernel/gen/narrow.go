package main

import (
	"fmt"
	"math"
)

// narrowPrecisions are for AVX-512 alone, so this file spells its instructions itself.
var narrowPrecisions = []precision{
	{"BF16", func(r *routine, sum, a, b vector) { r.avx512().bfloat16(0x52, "vdpbf16ps", sum, a, b) }, false},
	{"U8S8", func(r *routine, sum, a, b vector) { r.avx512().instruction("VPDPBUSD", b, a, sum) }, true},
}

func (r *routine) avx512() *amd64 { return r.machine.(*amd64) }

// bfloat16 encodes EVEX.512.F3.0F38.W0 with three registers, which Go's assembler lacks.
func (m *amd64) bfloat16(opcode int, mnemonic string, dst, a, b vector) {
	p0 := ^dst>>3&1<<7 | ^b>>4&1<<6 | ^b>>3&1<<5 | ^dst>>4&1<<4 | 2
	p1 := ^a&15<<3 | 6
	p2 := 0x40 | ^a>>4&1<<3
	m.r.emit("LONG $%#08x; WORD $%#04x // %s %d, %d, %d", int(0x62|p0<<8|p1<<16|p2<<24), opcode|int(0xc0|dst&7<<3|b&7)<<8, mnemonic, dst, a, b)
}

// rounded loads a vector and gives the name of the half register that holds it as bfloat16.
func (r *routine) rounded(at address) (vector, string) {
	v := r.loaded(at)
	r.avx512().bfloat16(0x72, "vcvtneps2bf16", v, 0, v)
	return v, fmt.Sprint("Y", v)
}

// storeHalf gives the code that rounds a vector into the low or the high bfloat16 of each four
// bytes. Ties go away from zero. Storing the low halves clears the high ones.
func (r *routine) storeHalf(high bool) func(address, vector) {
	m := r.avx512()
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

// convert writes a routine that makes so many bytes of each vector of X.
func (f *file) convert(name string, bytes int, prepare func(r *routine) func(out address, in map[string]address)) string {
	return f.routine(name, "Conversion", func(r *routine) {
		index, out, body := r.register(), r.from(r.register(), r.field("Out")), prepare(r)
		in := r.arrays(index, "X", "Y")
		r.eachVector(index, r.length("X"), func() {
			body(address{base: out}, in)
			r.increase(out, literal(bytes))
		})
	})
}

func writeNarrow(f *file) string {
	if f.name != "AVX512" {
		return ""
	}
	pair := f.convert("pairBF16", 64, func(r *routine) func(address, map[string]address) {
		return func(out address, in map[string]address) {
			low, lowHalf := r.rounded(in["X"])
			high, highHalf := r.rounded(in["Y"])
			r.avx512().instruction("VPMOVZXWD", lowHalf, low)
			r.avx512().instruction("VPMOVZXWD", highHalf, high)
			r.shiftLeft(high, high, 16)
			r.avx512().instruction("VPORD", high, low, low)
			r.store(out, low)
		}
	})
	halves := f.convert("narrowBF16", 32, func(r *routine) func(address, map[string]address) {
		return func(out address, in map[string]address) {
			_, half := r.rounded(in["X"])
			r.avx512().instruction("VMOVUPS", half, out)
		}
	})
	bytes := f.convert("narrowU8", 16, func(r *routine) func(address, map[string]address) {
		scale, shift := r.spread("Scale"), r.spread("Shift")
		return func(out address, in map[string]address) {
			level := r.loaded(shift)
			r.compute(multiplyAdd, level, scale, in["X"])
			r.compute(maximum, level, level, constant(0))
			r.avx512().instruction("VCVTPS2DQ", level, level)
			r.avx512().instruction("VPMOVUSDB", level, out)
		}
	})
	return fmt.Sprintf("pair: %s,\nnarrow: [...]func(*Conversion){BFloat16: %s, Int8: %s},\n", pair, halves, bytes)
}

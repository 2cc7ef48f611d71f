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

// rounded converts a vector in place, and gives the name of the half register that holds it as bfloat16.
func (r *routine) rounded(v vector) string {
	r.avx512().bfloat16(0x72, "vcvtneps2bf16", v, 0, v)
	return fmt.Sprint("Y", v)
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

// narrowing makes so many bytes of each vector of X. Prepare gives the code for one.
type narrowing struct {
	name    string
	bytes   int
	prepare func(r *routine) func(out address, x vector, y address)
}

// write gives a routine that reads whole vectors, or else only the lanes that are present.
func (n narrowing) write(f *file, verb string) string {
	return f.routine(verb+n.name, "Conversion", func(r *routine) {
		index, out, body := r.from(r.register(), literal(0)), r.from(r.register(), r.field("Out")), n.prepare(r)
		in, step, x := r.arrays(index, "X", "Y"), literal(r.lanes), r.vector()
		load := func() { r.load(x, in["X"]) }
		if verb == "spread" {
			r.emit("KMOVW %s, K1", r.field("Present"))
			step, load = r.field("step"), func() { r.avx512().instruction("VEXPANDPS.Z", in["X"], "K1", x) }
		}
		r.loop(func() {
			load()
			body(address{base: out}, x, in["Y"])
			r.increase(out, literal(n.bytes))
		}, func(top string) {
			r.increase(index, step)
			r.jumpIfBelow(index, r.length("X"), top)
		})
	})
}

func writeNarrow(f *file) string {
	if f.name != "AVX512" {
		return ""
	}
	pairs := narrowing{"BF16", 64, func(r *routine) func(address, vector, address) {
		return func(out address, low vector, y address) {
			high := r.loaded(y)
			r.avx512().instruction("VPMOVZXWD", r.rounded(low), low)
			r.avx512().instruction("VPMOVZXWD", r.rounded(high), high)
			r.shiftLeft(high, high, 16)
			r.avx512().instruction("VPORD", high, low, low)
			r.store(out, low)
		}
	}}
	halves := narrowing{"BF16", 32, func(r *routine) func(address, vector, address) {
		return func(out address, x vector, _ address) { r.avx512().instruction("VMOVUPS", r.rounded(x), out) }
	}}
	bytes := narrowing{"U8", 16, func(r *routine) func(address, vector, address) {
		scale, shift := r.spread("Scale"), r.spread("Shift")
		return func(out address, level vector, _ address) {
			r.avx512().instruction("VFMADD213PS", shift, scale, level)
			r.compute(maximum, level, level, constant(0))
			r.avx512().instruction("VCVTPS2DQ", level, level)
			r.avx512().instruction("VPMOVUSDB", level, out)
		}
	}}
	fields := fmt.Sprintf("pair: %s,\n", pairs.write(f, "pair"))
	for _, verb := range []string{"narrow", "spread"} {
		fields += fmt.Sprintf("%s: [...]func(*Conversion){BFloat16: %s, Int8: %s},\n", verb, halves.write(f, verb), bytes.write(f, verb))
	}
	return fields
}

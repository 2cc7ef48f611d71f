// The integer instructions of the inverse DCT, in AVX2 and NEON.

package main

import (
	"fmt"
	"math"
)

// integer is a constant with the bits of n.
func integer(n int32) constant { return constant(math.Float32frombits(uint32(n))) }

func (m *amd64) dequantise(dst vector, coefficients, steps address) {
	m.load(dst, coefficients)
	m.instruction("VPMULLW", steps, dst, dst)
}

func (m *amd64) dotPairs(dst, pairs vector, low, high int32) {
	m.instruction("VPMADDWD", integer(high<<16|low&0xffff), pairs, dst)
}

func (m *amd64) addIntegers(dst, a, b vector)      { m.instruction("VPADDD", b, a, dst) }
func (m *amd64) subtractIntegers(dst, a, b vector) { m.instruction("VPSUBD", b, a, dst) }
func (m *amd64) addLiteral(dst vector, n int32)    { m.instruction("VPADDD", integer(n), dst, dst) }

func (m *amd64) shiftRight(dst, src vector, bits int) {
	m.instruction("VPSRAD", string(literal(bits)), src, dst)
}

func (m *amd64) insertHigh(pairs, src vector, bits int) {
	m.shiftLeft(src, src, 16-bits)
	m.instruction("VPBLENDW", "$0xaa", src, pairs, pairs)
}

// storeSamples packs up to four vectors at a time, which gives [samples,4 lanes] in each half, and transposes that.
func (m *amd64) storeSamples(out scalar, s []vector) {
	for i := 0; i < len(s); i += 2 {
		m.instruction("VPACKSSDW", s[i+1], s[i], s[i])
	}
	if len(s) == 2 {
		const order = 0x07_03_06_02_05_01_04_00
		m.instruction("VPACKUSWB", s[0], s[0], s[0])
		m.instruction("VPSHUFB", m.table("transpose2x4", order, order, order, order), s[0], s[0])
		m.instruction("VPERMQ", "$0x08", s[0], s[0])
		m.instruction("VMOVDQU", fmt.Sprint("X", s[0]), address{base: out})
		return
	}
	for i := 0; i < len(s); i += 4 {
		const first, second = 0x0d_09_05_01_0c_08_04_00, 0x0f_0b_07_03_0e_0a_06_02
		m.instruction("VPACKUSWB", s[i+2], s[i], s[i])
		m.instruction("VPSHUFB", m.table("transpose4x4", first, second, first, second), s[i], s[i])
	}
	if len(s) == 8 {
		m.instruction("VPUNPCKLDQ", s[4], s[0], s[1])
		m.instruction("VPUNPCKHDQ", s[4], s[0], s[2])
		m.instruction("VPERM2I128", "$0x20", s[2], s[1], s[0])
		m.instruction("VPERM2I128", "$0x31", s[2], s[1], s[4])
		m.store(address{base: out, offset: 32}, s[4])
	}
	m.store(address{base: out}, s[0])
}

// shaped is [arm64.word] for other arrangements than 4s.
func (m *arm64) shaped(op opcode, dst vector, to string, a, b vector, from string) {
	m.r.emit("WORD $%#08x // %s v%d.%s, v%d.%s, v%d.%[6]s", op.bits|int(b<<16|a<<5|dst), op.mnemonic, dst, to, a, from, b)
}

func (m *arm64) dequantise(dst vector, coefficients, steps address) {
	m.load(dst, coefficients)
	m.shaped(opcode{0x4e609c00, "mul"}, dst, "8h", dst, m.inVector(steps), "8h")
}

func (m *arm64) dotPairs(dst, pairs vector, low, high int32) {
	weights := m.inVector(integer(high<<16 | low&0xffff))
	m.shaped(opcode{0x0e60c000, "smull"}, dst, "4s", pairs, weights, "4h")
	m.shaped(opcode{0x4e60c000, "smull2"}, spare, "4s", pairs, weights, "8h")
	m.r.emit("VADDP V%d.S4, V%d.S4, V%[2]d.S4", spare, dst)
}

func (m *arm64) addIntegers(dst, a, b vector) { m.r.emit("VADD V%d.S4, V%d.S4, V%d.S4", b, a, dst) }

func (m *arm64) subtractIntegers(dst, a, b vector) {
	m.r.emit("VSUB V%d.S4, V%d.S4, V%d.S4", b, a, dst)
}

// spareWith is for constants that get no register of their own: the weights take them all.
func (m *arm64) spareWith(n int32) vector {
	m.set("R2", literal(int(n)))
	m.r.emit("VDUP R2, V%d.S4", spare)
	return spare
}

func (m *arm64) addLiteral(dst vector, n int32) { m.addIntegers(dst, dst, m.spareWith(n)) }

func (m *arm64) shiftRight(dst, src vector, bits int) {
	m.r.emit("WORD $%#08x // sshr v%d.4s, v%d.4s, #%d", 0x4f000400|(64-bits)<<16|int(src<<5|dst), dst, src, bits)
}

func (m *arm64) insertHigh(pairs, src vector, bits int) {
	m.shiftRight(src, src, bits)
	m.r.emit("VSLI $16, V%d.S4, V%d.S4", src, pairs)
}

// storeSamples gathers four samples in each lane. The vectors must be consecutive registers.
func (m *arm64) storeSamples(out scalar, s []vector) {
	clamp := func(op opcode, bound vector) {
		for _, v := range s {
			m.word(op, v, v, bound)
		}
	}
	clamp(opcode{0x4ea06400, "smax"}, m.spareWith(0))
	clamp(opcode{0x4ea06c00, "smin"}, m.spareWith(255))
	for i, v := range s {
		if i%4 != 0 {
			m.r.emit("VSLI $%d, V%d.S4, V%d.S4", i%4*8, v, s[i/4*4])
		}
	}
	switch len(s) {
	case 2:
		m.r.emit("VUZP1 V%d.H8, V%[1]d.H8, V%[1]d.H8", s[0])
		m.r.emit("FMOVD F%d, (%s)", s[0], out)
	case 4:
		m.store(address{base: out}, s[0])
	default:
		m.load(s[1], s[4])
		m.r.emit("VST2 [V%d.S4, V%d.S4], (%s)", s[0], s[1], out)
	}
}

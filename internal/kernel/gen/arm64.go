package main

import (
	"fmt"
	"math"
)

// arm64 spells NEON. R0 points at the arguments and R1 is the scratch register. R2 and V31 hold
// operands that come from memory. Go's assembler lacks most float instructions, so they go in as
// words, each with its GNU spelling in a comment.
type arm64 struct {
	r     *routine
	next  int
	frame int
}

const spare vector = 31

func newARM64(r *routine) machine { return &arm64{r: r, next: 3} }

func (m *arm64) enter() string { return fmt.Sprintf("$%d-8\n\tMOVD args+0(FP), R0\n", m.frame) }

func (m *arm64) leave() { m.r.emit("RET") }

func (m *arm64) register() scalar {
	const platform, last = 18, 26
	if m.next == platform {
		m.next++
	}
	if m.next > last {
		panic("out of registers")
	}
	m.next++
	return scalar(fmt.Sprint("R", m.next-1))
}

func (m *arm64) variable() scalar { return m.register() }

func (m *arm64) scratch() scalar { return "R1" }

func (m *arm64) field(name string) scalar { return scalar("(" + m.r.argument + "_" + name + ")(R0)") }

func (m *arm64) fieldAddress(name string) address {
	m.r.emit("ADD $%s_%s, R0, R2", m.r.argument, name)
	return address{base: "R2"}
}

func (m *arm64) stack(dst scalar, vectors int) {
	m.r.emit("ADD $%d, RSP, %s", m.frame+16, dst) // past the saved link register
	m.frame += vectors*m.r.vectorBytes() + 16
}

func (m *arm64) inRegister(s scalar) scalar {
	if inMemory(s) {
		m.set("R2", s)
		return "R2"
	}
	return s
}

func (m *arm64) set(dst, src scalar)     { m.r.emit("MOVD %s, %s", src, dst) }
func (m *arm64) increase(dst, by scalar) { m.r.emit("ADD %s, %s", m.inRegister(by), dst) }

func (m *arm64) offset(dst, base, values scalar) {
	m.r.emit("ADD %s<<2, %s, %s", m.inRegister(values), m.inRegister(base), dst)
}

func (m *arm64) entry(dst, table scalar, i int) { m.r.emit("MOVW %d(%s), %s", 4*i, table, dst) }

func (m *arm64) jumpIfZero(s scalar, label string) { m.r.emit("CBZ %s, %s", m.inRegister(s), label) }

func (m *arm64) jumpIfBelow(a, b scalar, label string) {
	m.r.emit("CMP %s, %s", m.inRegister(b), a)
	m.r.emit("BLO %s", label)
}

func (m *arm64) jumpIfBit(s scalar, bit int, label string) {
	m.r.emit("TBNZ $%d, %s, %s", bit, s, label)
}

func (m *arm64) halve(s scalar) { m.r.emit("LSR $1, %s", s) }

func (m *arm64) countDown(s scalar, label string) {
	m.r.emit("SUB $1, %s", s)
	m.r.emit("CBNZ %s, %s", s, label)
}

func (m *arm64) prefetch(at address, level int) {
	if at.offset%64 == 0 {
		m.r.emit("PRFM %s, PLDL%dKEEP", m.spell(at), level)
	}
}

func (m *arm64) spell(at address) string {
	if at.index != "" {
		m.offset("R2", at.base, at.index)
		at.base = "R2"
	}
	return fmt.Sprintf("%d(%s)", at.offset, at.base)
}

// inVector gives the register that holds an operand, after loading it if need be.
func (m *arm64) inVector(o operand) vector {
	switch o := o.(type) {
	case address:
		m.load(spare, o)
		return spare
	case constant:
		return m.r.hold(o, func(v vector) {
			m.r.emit("MOVW $%d, R2 // %g", int32(math.Float32bits(float32(o))), o)
			m.r.emit("VDUP R2, V%d.S4", v)
		})
	default:
		return o.(vector)
	}
}

func (m *arm64) zero(dst vector) { m.r.emit("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", dst) }

func (m *arm64) load(dst vector, src operand) {
	if at, ok := src.(address); ok {
		m.r.emit("FMOVQ %s, F%d", m.spell(at), dst)
	} else {
		m.r.emit("VMOV V%d.B16, V%d.B16", m.inVector(src), dst)
	}
}

func (m *arm64) store(dst address, src vector) { m.r.emit("FMOVQ F%d, %s", src, m.spell(dst)) }

func (m *arm64) broadcast(dst vector, src address) { m.r.emit("VLD1R (%s), [V%d.S4]", src.base, dst) }

func (m *arm64) shiftLeft(dst, src vector, bits int) {
	m.r.emit("VSHL $%d, V%d.S4, V%d.S4", bits, src, dst)
}

type opcode struct {
	bits     int
	mnemonic string
}

func (m *arm64) word(op opcode, dst, a, b vector) {
	m.r.emit("WORD $%#08x // %s v%d.4s, v%d.4s, v%d.4s", op.bits|int(b<<16|a<<5|dst), op.mnemonic, dst, a, b)
}

func (m *arm64) squareRoot(dst, src vector) {
	m.r.emit("WORD $%#08x // fsqrt v%d.4s, v%d.4s", 0x6ea1f800|int(src<<5|dst), dst, src)
}

func (m *arm64) compute(op arithmetic, dst, a vector, b operand) {
	m.word([]opcode{
		{0x4e20d400, "fadd"}, {0x4ea0d400, "fsub"}, {0x6e20dc00, "fmul"}, {0x6e20fc00, "fdiv"},
		{0x4e20f400, "fmax"}, {0x4ea0f400, "fmin"}, {0x4e20cc00, "fmla"},
	}[op], dst, a, m.inVector(b))
}

func (m *arm64) keepIf(dst, value, a vector, test comparison, b operand) {
	m.word([]opcode{less: {0x6ea0e400, "fcmgt"}, equal: {0x4e20e400, "fcmeq"}}[test], spare, m.inVector(b), a)
	m.r.emit("VAND V%d.B16, V%d.B16, V%d.B16", spare, value, dst)
}

func (m *arm64) multiplyAddScalar(sums, factors []vector, at address) {
	m.r.emit("FMOVS (%s)(%s<<2), F%d", at.base, at.index, spare)
	for i, sum := range sums {
		m.r.emit("WORD $%#08x // fmla v%d.4s, v%d.4s, v%d.s[0]", 0x4f801000|int(spare<<16|factors[i]<<5|sum), sum, factors[i], spare)
	}
}

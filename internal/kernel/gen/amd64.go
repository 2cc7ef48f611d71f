package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/cnn/cnn/internal/kernel"
)

// amd64 spells AVX-512 and AVX2. DI points at the arguments, and AX is the scratch register.
type amd64 struct {
	r     *routine
	free  []scalar
	frame int
}

func newAMD64(r *routine) machine {
	return &amd64{r: r, free: []scalar{"BX", "CX", "DX", "SI", "R8", "R9", "R10", "R11", "R12", "R13", "R14", "R15"}}
}

// useAVX2 gives AVX-512's file the same code as AVX2's, for the image kernels, which are laid out for 256 bits.
func (f *file) useAVX2() {
	if f.arch == "amd64" {
		f.target = &target{kernel.AVX2, f.arch, 16, newAMD64}
	}
}

func (m *amd64) wide() bool { return m.r.Lanes == 16 }

func (m *amd64) enter() string { return fmt.Sprintf("$%d-8\n\tMOVQ args+0(FP), DI\n", m.frame) }

func (m *amd64) leave() {
	m.r.emit("VZEROUPPER")
	m.r.emit("RET")
}

func (m *amd64) register() scalar {
	s := m.free[0]
	m.free = m.free[1:]
	return s
}

func (m *amd64) variable() scalar {
	m.frame += 8
	return scalar(fmt.Sprintf("%d(SP)", m.frame-8))
}

func (m *amd64) scratch() scalar { return "AX" }

func (m *amd64) field(name string) scalar { return scalar(m.r.argument + "_" + name + "(DI)") }

func (m *amd64) fieldAddress(name string) address { return address{base: m.field(name)} }

func (m *amd64) stack(dst scalar, vectors int) {
	m.r.emit("LEAQ %d(SP), %s", m.frame+63, dst)
	m.r.emit("ANDQ $-64, %s", dst)
	m.frame += vectors*m.r.vectorBytes() + 64
}

func inMemory(s scalar) bool { return strings.HasSuffix(string(s), ")") }

// inRegister gives s, or the scratch register with a copy of s.
func (m *amd64) inRegister(s scalar) scalar {
	if inMemory(s) {
		m.r.emit("MOVQ %s, AX", s)
		return "AX"
	}
	return s
}

func (m *amd64) twoOperand(mnemonic string, dst, src scalar) {
	if inMemory(dst) {
		src = m.inRegister(src)
	}
	m.r.emit("%s %s, %s", mnemonic, src, dst)
}

func (m *amd64) set(dst, src scalar)     { m.twoOperand("MOVQ", dst, src) }
func (m *amd64) increase(dst, by scalar) { m.twoOperand("ADDQ", dst, by) }

func (m *amd64) offset(dst, base, values scalar) {
	if !inMemory(dst) && !inMemory(base) {
		m.r.emit("LEAQ (%s)(%s*4), %s", base, m.inRegister(values), dst)
		return
	}
	m.r.emit("MOVQ %s, AX", values)
	m.r.emit("SHLQ $2, AX")
	m.r.emit("ADDQ %s, AX", base)
	m.r.emit("MOVQ AX, %s", dst)
}

func (m *amd64) entry(dst, table scalar, i int) {
	m.r.emit("MOVLQSX %d(%s), %s", 4*i, m.inRegister(table), dst)
}

func (m *amd64) jumpIfZero(s scalar, label string) {
	m.r.emit("CMPQ %s, $0", s)
	m.r.emit("JEQ %s", label)
}

func (m *amd64) jumpIfBelow(a, b scalar, label string) {
	m.r.emit("CMPQ %s, %s", m.inRegister(a), b)
	m.r.emit("JCS %s", label)
}

func (m *amd64) jumpIfBit(s scalar, bit int, label string) {
	m.r.emit("TESTQ $%d, %s", 1<<bit, s)
	m.r.emit("JNE %s", label)
}

func (m *amd64) halve(s scalar) { m.r.emit("SHRQ $1, %s", s) }

func (m *amd64) countDown(s scalar, label string) {
	m.r.emit("DECQ %s", s)
	m.r.emit("JNE %s", label)
}

func (m *amd64) prefetch(at address, level int) { m.r.emit("PREFETCHT%d %s", level-1, m.spell(at)) }

func (m *amd64) spell(o operand) string {
	switch o := o.(type) {
	case vector:
		if m.wide() {
			return fmt.Sprint("Z", o)
		}
		return fmt.Sprint("Y", o)
	case address:
		switch {
		case inMemory(o.base):
			return string(o.base)
		case o.index == "":
			return fmt.Sprintf("%d(%s)", o.offset, o.base)
		}
		return fmt.Sprintf("%d(%s)(%s*4)", o.offset, o.base, o.index)
	default:
		return m.constant(o.(constant))
	}
}

// constant spells a register on AVX-512, and memory on AVX2, which has no registers to spare.
func (m *amd64) constant(c constant) string {
	bits := math.Float32bits(float32(c))
	if m.wide() {
		return m.spell(m.r.hold(c, func(v vector) {
			m.r.emit("MOVL $%#08x, AX // %g", bits, c)
			m.r.emit("VPBROADCASTD AX, %s", m.spell(v))
		}))
	}
	twice := uint64(bits)<<32 | uint64(bits)
	return m.table(fmt.Sprintf("f%08x", bits), twice, twice, twice, twice)
}

// table spells the address of some constant words.
func (m *amd64) table(name string, words ...uint64) string {
	if !m.r.written[name] {
		m.r.written[name] = true
		fmt.Fprintf(&m.r.data, "\nGLOBL %s<>(SB), RODATA|NOPTR, $%d\n", name, 8*len(words))
		for i, word := range words {
			fmt.Fprintf(&m.r.data, "DATA %s<>+%d(SB)/8, $%#016x\n", name, 8*i, word)
		}
	}
	return name + "<>(SB)"
}

// instruction takes its operands in Go's order: the destination is last.
func (m *amd64) instruction(mnemonic string, operands ...operand) {
	spelled := make([]string, len(operands))
	for i, o := range operands {
		if text, ok := o.(string); ok {
			spelled[i] = text
		} else {
			spelled[i] = m.spell(o)
		}
	}
	m.r.emit("%s %s", mnemonic, strings.Join(spelled, ", "))
}

func (m *amd64) zero(dst vector)                   { m.instruction("VXORPS", dst, dst, dst) }
func (m *amd64) load(dst vector, src operand)      { m.instruction("VMOVUPS", src, dst) }
func (m *amd64) store(dst address, src vector)     { m.instruction("VMOVUPS", src, dst) }
func (m *amd64) broadcast(dst vector, src address) { m.instruction("VBROADCASTSS", src, dst) }
func (m *amd64) squareRoot(dst, src vector)        { m.instruction("VSQRTPS", src, dst) }

func (m *amd64) shiftLeft(dst, src vector, bits int) {
	m.instruction("VPSLLD", string(literal(bits)), src, dst)
}

func (m *amd64) compute(op arithmetic, dst, a vector, b operand) {
	m.instruction([]string{"VADDPS", "VSUBPS", "VMULPS", "VDIVPS", "VMAXPS", "VMINPS", "VFMADD231PS"}[op], b, a, dst)
}

func (m *amd64) keepIf(dst, value, a vector, test comparison, b operand) {
	predicate := []string{less: "$0x11", equal: "$0x00"}[test]
	if m.wide() {
		m.instruction("VCMPPS", predicate, b, a, "K1")
		m.instruction("VMOVAPS.Z", value, "K1", dst)
		return
	}
	m.r.scope(func() {
		mask := m.r.vector()
		m.instruction("VCMPPS", predicate, b, a, mask)
		m.instruction("VANDPS", mask, value, dst)
	})
}

func (m *amd64) multiplyAddScalar(sums, factors []vector, at address) {
	if m.wide() && len(sums) == 1 {
		m.instruction("VFMADD231PS.BCST", at, factors[0], sums[0])
		return
	}
	m.r.scope(func() {
		value := m.r.vector()
		m.broadcast(value, at)
		for i, sum := range sums {
			m.compute(multiplyAdd, sum, factors[i], value)
		}
	})
}

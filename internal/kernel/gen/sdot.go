// Int8 on Arm: the dot product of four signed bytes in each lane, and the loads and stores of such bytes.

package main

import "fmt"

var signedBytes = precision{name: "S8S8", integer: true, step: func(g *gemm, sums, factors []vector, at address) {
	g.emit("FMOVS (%s)(%s<<2), F%d", at.base, at.index, spare)
	for i, sum := range sums {
		g.emit("WORD $%#08x // sdot v%d.4s, v%d.16b, v%d.4b[0]", 0x4f80e000|int(spare<<16|factors[i]<<5|sum), sum, factors[i], spare)
	}
}}

// inPlace writes instructions of one operand. Each one's mnemonic has a %d for the register.
func (m *arm64) inPlace(v vector, ops ...opcode) {
	for _, op := range ops {
		m.r.emit("WORD $%#08x // %s", op.bits|int(v<<5|v), fmt.Sprintf(op.mnemonic, v))
	}
}

func (m *arm64) spellBytes(at address) string {
	m.r.emit("ADD %s, %s, R2", at.index, at.base)
	return fmt.Sprintf("%d(R2)", at.offset/4)
}

func (m *arm64) toFloats(v vector) { m.inPlace(v, opcode{0x4e21d800, "scvtf v%d.4s, v%[1]d.4s"}) }

func (m *arm64) loadBytes(dst vector, at address) {
	m.r.emit("FMOVS %s, F%d", m.spellBytes(at), dst)
	m.inPlace(dst, opcode{0x0f08a400, "sxtl v%d.8h, v%[1]d.8b"}, opcode{0x0f10a400, "sxtl v%d.4s, v%[1]d.4h"})
}

func (m *arm64) storeBytes(at address, levels vector) {
	m.inPlace(levels, opcode{0x4e21a800, "fcvtns v%d.4s, v%[1]d.4s"},
		opcode{0x0e614800, "sqxtn v%d.4h, v%[1]d.4s"}, opcode{0x0e214800, "sqxtn v%d.8b, v%[1]d.8h"})
	m.r.emit("FMOVS F%d, %s", levels, m.spellBytes(at))
}

// What the routines on pixels share. They are for amd64 alone, so they spell their instructions themselves.

package main

import (
	"fmt"
)

// writePixels writes the same 256-bit code for AVX2 and AVX-512.
func writePixels(f *file) string {
	if f.arch != "amd64" {
		return ""
	}
	f.useAVX2()
	return fmt.Sprintf("Resample: %s,\nTranspose: %s,\nUpsample: %s,\nPackRGB: %s,\nYCbCrToRGB: %s,\n",
		f.routine("resampleU8", "Resample", resample),
		f.routine("transposeU8", "Transpose", transposeBytes),
		f.routine("upsampleU8", "Upsample", upsample),
		f.routine("packRGB", "Colours", func(r *routine) { packColours(r, func([]vector) {}) }),
		f.routine("yCbCrToRGB", "Colours", func(r *routine) { packColours(r, func(v []vector) { yCbCrToRGB(r, v) }) }))
}

// eachBlock runs body with index at 0, size, 2·size and so on. The last block ends at length, and so
// may overlap the one before it. There must be a whole block.
func (r *routine) eachBlock(index, length scalar, size int, body func()) {
	last, done := r.from(r.variable(), length), r.label()
	r.increase(last, literal(-size))
	r.set(index, literal(0))
	r.loop(body, func(top string) {
		r.emit("CMPQ %s, %s", index, last)
		r.emit("JGE %s", done)
		r.increase(index, literal(size))
		r.emit("CMPQ %s, %s", index, last)
		r.emit("CMOVQGT %s, %s", last, index)
		r.emit("JMP %s", top)
	})
	r.place(done)
}

// byteAt spells base + index + offset bytes.
func byteAt(base, index scalar, offset int) string {
	return fmt.Sprintf("%d(%s)(%s*1)", offset, base, index)
}

// lowHalf spells a register's first 16 bytes.
func lowHalf(v vector) string { return fmt.Sprint("X", v) }

// zeroByte is the index with which VPSHUFB gives 0.
const zeroByte = 0x80

// bytePattern spells a constant whose two halves have the same 16 bytes.
func (m *amd64) bytePattern(name string, at func(i int) int) string {
	var low, high uint64
	for i := range 8 {
		low, high = low|uint64(uint8(at(i)))<<(8*i), high|uint64(uint8(at(8+i)))<<(8*i)
	}
	return m.table(name, low, high, low, high)
}

// wordPairs spells a constant of 16-bit numbers: even, odd, even, odd and so on.
func (m *amd64) wordPairs(even, odd int) string {
	return m.bytePattern(fmt.Sprintf("words%04x%04x", uint16(even), uint16(odd)), func(i int) int {
		return []int{even, even >> 8, odd, odd >> 8}[i%4]
	})
}

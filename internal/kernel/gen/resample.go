// Fixed-point resampling of a row: [K] weights x [K,W] bytes -> [W] bytes. See kernel.Resample.

package main

import (
	"fmt"
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// writeResample is for amd64 alone, so it spells its instructions itself. It takes whole vectors.
func writeResample(f *file) string {
	if f.arch != "amd64" {
		return ""
	}
	return fmt.Sprintf("Resample: %s,\n", f.routine("resampleU8", "Resample", func(r *routine) {
		m, column, row, weight := r.x86(), r.register(), r.register(), r.register()
		out, end := r.from(r.register(), r.field("Out")), r.endOf("Weights")
		r.eachVector(column, r.length("Out"), func() {
			sum, levels, factor := r.loaded(constant(math.Float32frombits(1<<(kernel.WeightBits-1)))), r.vector(), r.vector()
			r.set(row, r.field("In"))
			r.set(weight, r.field("Weights"))
			r.loop(func() {
				r.broadcast(factor, address{base: weight})
				m.instruction("VPMOVZXBD", fmt.Sprintf("(%s)(%s*1)", row, column), levels)
				m.instruction("VPMULLD", factor, levels, levels)
				m.instruction("VPADDD", levels, sum, sum)
				r.increase(row, r.field("Stride"))
				r.increase(weight, literal(4))
			}, func(top string) { r.jumpIfBelow(weight, end, top) })
			// The sum may not fit an int32, but does once it is lifted by 256 and read without a sign.
			m.instruction("VPADDD", constant(math.Float32frombits(256<<kernel.WeightBits)), sum, sum)
			m.instruction("VPSRLD", string(literal(kernel.WeightBits)), sum, sum)
			m.instruction("VPSUBUSW", constant(math.Float32frombits(256)), sum, sum)
			m.storeBytes(fmt.Sprintf("(%s)(%s*1)", out, column), sum, levels)
		})
	}))
}

// storeBytes stores small whole numbers, as at most 255.
func (m *amd64) storeBytes(at string, v, spare vector) {
	if m.wide() {
		m.instruction("VPMOVUSDB", v, at)
		return
	}
	low, high := fmt.Sprint("X", v), fmt.Sprint("X", spare)
	m.instruction("VEXTRACTI128", "$1", v, high)
	m.instruction("VPACKSSDW", high, low, low)
	m.instruction("VPACKUSWB", low, low, low)
	m.instruction("VMOVQ", low, at)
}

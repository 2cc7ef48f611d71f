// Loads and stores that convert between float32 and bfloat16 or bytes. See kernel.Format.

package main

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// precisions lists those in which the target can store values.
func (t *target) precisions() []kernel.Precision {
	return slices.DeleteFunc([]kernel.Precision{kernel.Float32, kernel.BFloat16, kernel.Int8}, func(p kernel.Precision) bool { return !t.Has(p) })
}

// format loads and stores the values of a tensor. It takes their addresses as if they were float32.
type format struct {
	*routine
	precision         kernel.Precision
	step, zero, scale vector // for bytes
}

// format is for a field that is a kernel.Format of the given precision.
func (r *routine) format(field string, precision kernel.Precision) format {
	f := format{routine: r, precision: precision}
	if precision == kernel.Int8 {
		f.step, f.zero, f.scale = r.splat(field+"+Format_Step"), r.splat(field+"+Format_Zero"), r.splat(field+"+Format_scale")
	}
	return f
}

// narrow spells, for amd64, the address of values that are smaller than a float32.
func narrow(at address, p kernel.Precision) string {
	return fmt.Sprintf("%d(%s)(%s*%d)", at.offset>>p, at.base, at.index, 4>>p)
}

// operand gives the values as float32: where they are, or in a new register.
func (f format) operand(at address) operand {
	if f.precision == kernel.Float32 {
		return at
	}
	return f.get(at)
}

// get loads a new register.
func (f format) get(at address) vector {
	v := f.vector()
	switch f.precision {
	case kernel.BFloat16:
		f.x86().instruction("VPMOVZXWD", narrow(at, f.precision), v)
		f.shiftLeft(v, v, 16)
	case kernel.Int8:
		f.loadBytes(v, at)
		f.toFloats(v)
		f.compute(subtract, v, v, f.zero)
		f.compute(multiply, v, v, f.step)
	default:
		f.load(v, at)
	}
	return v
}

// put stores v, and leaves it as it is.
func (f format) put(at address, v vector) {
	f.scope(func() {
		switch f.precision {
		case kernel.BFloat16:
			f.x86().instruction("VMOVUPS", f.rounded(f.vector(), v), narrow(at, f.precision))
		case kernel.Int8:
			level := f.loaded(f.zero)
			f.compute(multiplyAdd, level, v, f.scale)
			f.storeBytes(at, level)
		default:
			f.store(at, v)
		}
	})
}

// rowStorer gives the code that stores so many neighbouring vectors, and overwrites them. Narrow ones are
// packed into whole registers first, which takes fewer instructions.
func (f format) rowStorer(vectors int) func(at address, row []vector) {
	if f.precision == kernel.Int8 && vectors > 1 && f.arch == "amd64" {
		return f.byteRowStorer(vectors)
	}
	return func(at address, row []vector) {
		for ; f.precision == kernel.BFloat16 && len(row) > 1; row, at.offset = row[2:], at.offset+2*f.vectorBytes() {
			f.x86().bfloat16(roundTwo, row[0], row[1], row[0])
			f.x86().instruction("VMOVUPS", row[0], narrow(at, f.precision))
		}
		for i, v := range row {
			f.put(address{at.base, at.index, at.offset + i*f.vectorBytes()}, v)
		}
	}
}

func (f format) byteRowStorer(vectors int) func(at address, row []vector) {
	m, order := f.x86(), f.vector() // packing works within each 16 bytes of a register, and this sorts that out
	if m.wide() {
		m.instruction("VPMOVZXBD", m.table("quarters", 0x0d0905010c080400, 0x0f0b07030e0a0602), order)
		f.emit("MOVL $%d, AX", 1<<(4*vectors)-1)
		f.emit("KMOVW AX, K2")
	} else {
		m.instruction("VPMOVZXBD", m.table("halves", 0x0703060205010400), order)
	}
	return func(at address, row []vector) {
		for _, v := range row {
			m.instruction("VFMADD213PS", f.zero, f.scale, v)
			m.instruction("VCVTPS2DQ", v, v)
		}
		upper := row[(vectors-1)/2*2]
		m.instruction("VPACKSSDW", row[1], row[0], row[0])
		if vectors > 2 {
			m.instruction("VPACKSSDW", row[vectors-1], upper, upper)
		}
		m.instruction("VPACKUSWB", upper, row[0], row[0])
		m.instruction("VPERMD", row[0], order, row[0])
		if m.wide() {
			m.instruction("VMOVDQU32", row[0], "K2", narrow(at, f.precision))
			return
		}
		half := fmt.Sprint("X", row[0])
		m.instruction("VMOVUPS", half, narrow(at, f.precision))
		if at.offset += 2 * f.vectorBytes(); vectors > 2 {
			m.instruction("VEXTRACTI128", "$1", row[0], half)
			m.instruction("VMOVQ", half, narrow(at, f.precision))
		}
	}
}

func (f format) fetch(at address) {
	if f.precision == kernel.Float32 {
		f.prefetch(at, 1)
	} else if at.offset>>f.precision%64 == 0 && f.arch == "amd64" {
		f.emit("PREFETCHT0 %s", narrow(at, f.precision))
	}
}

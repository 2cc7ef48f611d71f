package main

import "fmt"

// The values of kernel.Precision.
const (
	inFloats = iota
	inHalves
	inBytes
)

// precisions lists those in which the target can store values.
func (t *target) precisions() []int {
	if t.name == "AVX512" {
		return []int{inFloats, inHalves, inBytes}
	}
	return []int{inFloats}
}

// format loads and stores the values of a tensor. It takes their addresses as if they were float32.
type format struct {
	*routine
	precision         int
	step, zero, scale vector // for bytes
}

// format is for a field that is a kernel.Format of the given precision.
func (r *routine) format(field string, precision int) format {
	f := format{routine: r, precision: precision}
	if precision == inBytes {
		f.step, f.zero, f.scale = r.spread(field+"+Format_Step"), r.spread(field+"+Format_Zero"), r.spread(field+"+Format_scale")
	}
	return f
}

// narrow spells the address of values that are smaller than a float32.
func (f format) narrow(at address) string {
	return fmt.Sprintf("%d(%s)(%s*%d)", at.offset>>f.precision, at.base, at.index, 4>>f.precision)
}

// operand gives the values as float32: where they are, or in a new register.
func (f format) operand(at address) operand {
	if f.precision == inFloats {
		return at
	}
	return f.get(at)
}

// get loads a new register.
func (f format) get(at address) vector {
	v := f.vector()
	switch f.precision {
	case inHalves:
		f.avx512().instruction("VPMOVZXWD", f.narrow(at), v)
		f.shiftLeft(v, v, 16)
	case inBytes:
		f.avx512().instruction("VPMOVZXBD", f.narrow(at), v)
		f.avx512().instruction("VCVTDQ2PS", v, v)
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
		case inHalves:
			f.avx512().instruction("VMOVUPS", f.rounded(f.vector(), v), f.narrow(at))
		case inBytes:
			level := f.loaded(f.zero)
			f.compute(multiplyAdd, level, v, f.scale)
			f.compute(maximum, level, level, constant(0))
			f.avx512().instruction("VCVTPS2DQ", level, level)
			f.avx512().instruction("VPMOVUSDB", level, f.narrow(at))
		default:
			f.store(at, v)
		}
	})
}

func (f format) fetch(at address) {
	if f.precision == inFloats {
		f.prefetch(at, 1)
	} else if at.offset>>f.precision%64 == 0 {
		f.emit("PREFETCHT0 %s", f.narrow(at))
	}
}

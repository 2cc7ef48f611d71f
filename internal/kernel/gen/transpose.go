// Transposing bytes in blocks of 16x16, by rounds of interleaving. See kernel.Transpose.

package main

import "github.com/cnn/cnn/internal/kernel"

// transposeBytes holds rows i and i+8 in the halves of vector i. Three rounds of interleaving vector i
// with vector i+4 leave two columns in each.
func transposeBytes(r *routine) {
	const side, half = kernel.TransposeBlock, kernel.TransposeBlock / 2
	m, x, y, at, below := r.x86(), r.register(), r.register(), r.register(), r.register()
	inStride, outStride := r.from(r.register(), r.field("InStride")), r.from(r.register(), r.field("OutStride"))
	point := func(field string, row, stride, column scalar) {
		r.emit("IMULQ %s, %s", stride, r.from(at, row))
		r.increase(at, r.field(field))
		r.increase(at, column)
	}
	r.emit("IMUL3Q $%d, %s, %s", half, inStride, below)
	r.eachBlock(y, r.field("Rows"), side, func() {
		r.eachBlock(x, r.field("Columns"), side, func() {
			from, to := r.newVectors(half), r.newVectors(half)
			point("In", y, inStride, x)
			for _, v := range from {
				m.instruction("VMOVDQU", address{base: at}, lowHalf(v))
				m.instruction("VINSERTI128", "$1", byteAt(at, below, 0), v, v)
				r.increase(at, inStride)
			}
			for range 3 {
				for i := range half / 2 {
					m.instruction("VPUNPCKLBW", from[i+half/2], from[i], to[2*i])
					m.instruction("VPUNPCKHBW", from[i+half/2], from[i], to[2*i+1])
				}
				from, to = to, from
			}
			point("Out", x, outStride, y)
			for _, v := range from {
				m.instruction("VPERMQ", "$0xd8", v, v)
				m.instruction("VMOVDQU", lowHalf(v), address{base: at})
				m.instruction("VEXTRACTI128", "$1", v, byteAt(at, outStride, 0))
				r.emit("LEAQ (%s)(%s*2), %[1]s", at, outStride)
			}
		})
	})
}

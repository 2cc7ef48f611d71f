// Fixed-point resampling down columns: [H,K] weights x [rows,W] bytes -> [H,W] bytes. See kernel.Resample.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// resample sums 32 columns in four vectors. Each takes four bytes from either half of a row, which
// is the order that packing undoes.
func resample(r *routine) {
	m, column, row, weight, tap := r.x86(), r.register(), r.register(), r.register(), r.register()
	out, stride := r.from(r.register(), r.field("Out")), r.from(r.register(), r.field("InStride"))
	first, weights, top := r.from(r.register(), r.field("Firsts")), r.from(r.register(), r.field("Weights")), r.register()
	sums, widen := r.newVectors(4), r.newVectors(4)
	for quarter, v := range widen {
		m.instruction("VMOVDQU", m.bytePattern(fmt.Sprint("widen", quarter), func(i int) int {
			return []int{4*quarter + i/4, zeroByte, zeroByte, zeroByte}[i%4]
		}), v)
	}
	r.eachEntry(first, r.endOf("Firsts"), func(entry scalar) {
		r.emit("IMULQ %s, %s", stride, r.from(top, entry))
		r.increase(top, r.field("In"))
		r.eachBlock(column, r.field("Columns"), kernel.VectorBytes, func() {
			levels, factor, product := r.vector(), r.vector(), r.vector()
			for _, sum := range sums {
				m.instruction("VMOVDQU", m.wordPairs(0, 1<<(kernel.WeightBits-1-16)), sum) // a half, for rounding
			}
			r.set(row, top)
			r.set(weight, weights)
			r.repeat(tap, r.field("Taps"), func() {
				r.broadcast(factor, address{base: weight})
				m.instruction("VMOVDQU", byteAt(row, column, 0), levels)
				for quarter, sum := range sums {
					m.instruction("VPSHUFB", widen[quarter], levels, product)
					m.instruction("VPMULLD", factor, product, product)
					m.instruction("VPADDD", product, sum, sum)
				}
				r.increase(row, stride)
				r.increase(weight, literal(4))
			})
			for _, sum := range sums {
				m.instruction("VPSRAD", string(literal(kernel.WeightBits)), sum, sum)
			}
			m.instruction("VPACKSSDW", sums[1], sums[0], sums[0])
			m.instruction("VPACKSSDW", sums[3], sums[2], sums[2])
			m.instruction("VPACKUSWB", sums[2], sums[0], sums[0])
			m.instruction("VMOVDQU", sums[0], byteAt(out, column, 0))
		})
		r.set(weights, weight)
		r.increase(out, r.field("OutStride"))
	})
}

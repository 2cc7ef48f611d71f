// Products in int16 on AVX2, and the quantisation of their operands. See kernel.Quantise.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// sumInt16 is gemm.sum for rows that lie together. It makes four vector operations a cycle, which leaves
// no time for a table of offsets, nor for a jump after each step.
func (g *gemm) sumInt16() {
	const together = 4 // steps; a vector of values fills so many words
	m, width := g.x86(), len(g.sums[0])
	word := func(row scalar, step int) address { return address{base: row, index: g.cursor, offset: 4 * step} }
	terms, products := g.vector(), g.newVectors(2)
	var waiting []vector // the sums that products are for. Adding two at a time spreads best over the core's ports.
	g.set(g.cursor, literal(0))
	g.loop(func() {
		for step := range together {
			g.scope(func() {
				factors := g.rowOfB(step)
				for i, row := range g.rows {
					g.broadcast(terms, word(row, step))
					for j, sum := range g.sums[i] {
						m.instruction("VPMADDWD", factors[j], terms, products[len(waiting)])
						if waiting = append(waiting, sum); len(waiting) == len(products) {
							for k, sum := range waiting {
								m.instruction("VPADDD", products[k], sum, sum)
							}
							waiting = nil
						}
					}
				}
			})
		}
		g.increase(g.pointer, literal(together*width*g.vectorBytes()))
		g.increase(g.cursor, literal(together))
		g.fetchAhead()
	}, func(top string) { g.jumpIfBelow(g.cursor, g.length("Depth"), top) })
	for i, row := range g.rows {
		g.broadcast(terms, word(row, 0))
		for j, sum := range g.sums[i] {
			g.toFloats(sum)
			g.compute(multiply, sum, sum, g.inB(0, j))
			g.compute(multiply, sum, sum, terms)
		}
	}
}

func writeQuantisers(f *file) string {
	if !f.Has(kernel.Int16) {
		return ""
	}
	return fmt.Sprintf("QuantiseRows: %s,\nQuantiseColumns: %s,\n",
		f.routine("quantiseRowsS16", "Quantise", quantiseRows), f.routine("quantiseColumnsS16", "Quantise", quantiseColumns))
}

// stepOf turns sums of squares into steps, and gives a new register with their inverses.
func (r *routine) stepOf(squares vector) vector {
	r.compute(add, squares, squares, constant(kernel.LeastSquares))
	r.squareRoot(squares, squares)
	scale := r.loaded(constant(kernel.Int16Length))
	r.compute(divide, scale, scale, squares)
	r.compute(multiply, squares, squares, constant(1.0/kernel.Int16Length))
	return scale
}

// levels is a new register with some values, scaled and rounded to integers.
func (r *routine) levels(at address, scale vector) vector {
	v := r.vector()
	r.compute(multiply, v, scale, at)
	r.x86().instruction("VCVTPS2DQ", v, v)
	return v
}

func quantiseRows(r *routine) {
	m, from, to, tapsEnd := r.x86(), r.from(r.register(), r.field("From")), r.from(r.register(), r.field("To")), r.endOf("Taps")
	row, run, tap, index, out := r.register(), r.register(), r.register(), r.register(), r.register()
	channels := r.from(r.register(), r.field("Channels"))
	// eachVector visits a row two vectors at a time, and a run's odd one alone.
	paired := r.from(r.register(), channels)
	r.emit("ANDQ $%d, %s", -2*r.Lanes, paired)
	eachVector := func(visit func(at ...address)) {
		r.eachEntry(r.from(tap, r.field("Taps")), tapsEnd, func(offset scalar) {
			r.offset(run, row, offset)
			r.set(index, literal(0))
			r.unlessZero(paired, func() {
				r.loop(func() {
					visit(address{run, index, 0}, address{run, index, r.vectorBytes()})
					r.increase(index, literal(2*r.Lanes))
				}, func(top string) { r.jumpIfBelow(index, paired, top) })
			})
			r.ifBelow(index, channels, func() { visit(address{run, index, 0}) })
		})
	}
	r.repeat(r.register(), r.length("From"), func() {
		r.entry(index, from, 0)
		r.advance(r.from(row, r.field("X")), index)
		sums := []vector{r.loaded(constant(0)), r.loaded(constant(0))}
		eachVector(func(at ...address) {
			for i := range at {
				x := r.loaded(at[i])
				r.compute(multiplyAdd, sums[i], x, x)
			}
		})
		step, other := sums[0], sums[1]
		for _, shuffle := range [][2]string{{"VPERMPD", "$0x4e"}, {"VPERMILPS", "$0x4e"}, {"VPERMILPS", "$0xb1"}} {
			r.compute(add, step, step, other)
			m.instruction(shuffle[0], shuffle[1], step, other)
		}
		r.compute(add, step, step, other)
		scale := r.stepOf(step)
		r.entry(index, to, 0)
		r.advance(r.from(out, r.field("Out")), index)
		eachVector(func(at ...address) {
			low := r.levels(at[0], scale)
			high, result := low, fmt.Sprint("X", low)
			if len(at) == 2 {
				high, result = r.levels(at[1], scale), fmt.Sprint("Y", low)
			}
			m.instruction("VPACKSSDW", high, low, low)
			m.instruction("VPERMQ", "$0xd8", low, low) // packing works within each half of a register
			m.instruction("VMOVUPS", result, address{base: out})
			r.increase(out, literal(len(at)*r.vectorBytes()/2))
		})
		m.instruction("VMOVSS", fmt.Sprint("X", step), address{base: out})
		r.increase(from, literal(4))
		r.increase(to, literal(4))
	})
}

func quantiseColumns(r *routine) {
	m, index, x, out, counter := r.x86(), r.register(), r.register(), r.register(), r.register()
	channels := r.from(r.register(), r.field("Channels"))
	eachPair := func(visit func(first, second address)) {
		r.advance(r.from(x, r.field("X")), index)
		r.repeat(counter, r.field("Pairs"), func() {
			visit(address{base: x}, address{base: x, index: channels})
			r.advance(x, channels)
			r.advance(x, channels)
		})
	}
	r.eachVector(index, channels, func() {
		step, other := r.loaded(constant(0)), r.loaded(constant(0))
		eachPair(func(first, second address) {
			a, b := r.loaded(first), r.loaded(second)
			r.compute(multiplyAdd, step, a, a)
			r.compute(multiplyAdd, other, b, b)
		})
		r.compute(add, step, step, other)
		scale := r.stepOf(step)
		r.advance(r.from(out, r.field("Out")), index)
		eachPair(func(first, second address) {
			low, high := r.levels(first, scale), r.levels(second, scale)
			r.shiftLeft(high, high, 16)
			m.instruction("VPBLENDW", "$0xaa", high, low, low)
			r.store(address{base: out}, low)
			r.advance(out, channels)
		})
		r.store(address{base: out}, step)
	})
}

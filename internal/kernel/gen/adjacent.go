// GEMM tiles one vector wide on AVX-512, where a 64-bit broadcast feeds two products.

package main

// sumAdjacent is gemm.sum for tiles one vector wide, on AVX-512. Those need a load for each product,
// which is more than a core can issue. Where two steps of the depth read adjacent values of A, one
// load fetches both, into the even and the odd lanes, and feeds two products.
func (g *gemm) sumAdjacent() {
	m, upper := g.x86(), g.newVectors(len(g.rows))
	for _, sum := range upper {
		g.zero(sum)
	}
	first, second, terms, factors := g.vector(), g.vector(), g.vector(), g.newVectors(2)
	step := func(broadcast string) {
		m.instruction("VUNPCKLPS", second, first, factors[0])
		m.instruction("VUNPCKHPS", second, first, factors[1])
		for i, row := range g.rows {
			m.instruction(broadcast, address{base: row, index: g.scratch()}, terms)
			g.precision.dot(g.routine, g.sums[i][0], terms, factors[0])
			g.precision.dot(g.routine, upper[i], terms, factors[1])
		}
	}
	nextB := func(dst vector) {
		g.load(dst, address{base: g.pointer})
		g.advance(g.pointer, g.strideB)
	}
	alone, done := g.label(), g.label()
	g.loop(func() {
		nextB(first)
		g.increase(g.cursor, literal(4))
		g.emit("CMPQ %s, %s", g.cursor, g.depthEnd)
		g.emit("JEQ %s", alone)
		g.entry(g.scratch(), g.cursor, 0)
		g.emit("DECQ AX")
		g.emit("CMPL AX, -4(%s)", g.cursor)
		g.emit("JNE %s", alone)
		nextB(second)
		g.increase(g.cursor, literal(4))
		step("VBROADCASTSD")
		g.fetchAhead()
		g.emit("JMP %s", done)
		g.place(alone)
		g.entry(g.scratch(), g.cursor, -1)
		g.zero(second)
		step("VBROADCASTSS")
		g.place(done)
	}, func(top string) { g.jumpIfBelow(g.cursor, g.depthEnd, top) })
	for i, row := range g.sums {
		m.instruction("VSHUFPS", "$0x88", upper[i], row[0], first)
		m.instruction("VSHUFPS", "$0xdd", upper[i], row[0], second)
		if g.precision.integer {
			m.instruction("VPADDD", first, second, row[0])
		} else {
			g.compute(add, row[0], first, second)
		}
	}
}

// sumPairs is the same idea across the rows: one load serves two of them, in the even and the odd lanes.
func (g *gemm) sumPairs() {
	m, upper := g.x86(), g.newVectors(len(g.rows))
	for _, sum := range upper {
		g.zero(sum)
	}
	terms, low, high := g.vector(), g.vector(), g.vector()
	g.eachEntry(g.cursor, g.depthEnd, func(offset scalar) {
		g.load(high, address{base: g.pointer})
		m.instruction("VUNPCKLPS", high, high, low)
		m.instruction("VUNPCKHPS", high, high, high)
		for i, row := range g.rows {
			m.instruction("VBROADCASTSD", address{base: row, index: offset}, terms)
			g.precision.dot(g.routine, g.sums[i][0], terms, low)
			g.precision.dot(g.routine, upper[i], terms, high)
		}
		g.advance(g.pointer, g.strideB)
		g.fetchAhead()
	})
	in := func(field string, row scalar) address {
		g.offset(g.pointer, g.from(g.pointer, g.field(field)), g.moved)
		return address{base: g.pointer, index: row}
	}
	g.set(g.cursor, g.outTable)
	for _, lanes := range []string{"$0x88", "$0xdd"} {
		for i, row := range g.rows {
			g.entry(row, g.cursor, i)
			unwanted := g.label()
			g.emit("TESTQ %s, %[1]s", row)
			g.emit("JLT %s", unwanted)
			m.instruction("VSHUFPS", lanes, upper[i], g.sums[i][0], terms)
			g.unlessZero(g.field("Add"), func() { g.compute(add, terms, terms, in("Add", row)) })
			g.store(in("C", row), terms)
			g.place(unwanted)
		}
		g.advance(g.cursor, g.field("second"))
	}
	g.stored = true
}

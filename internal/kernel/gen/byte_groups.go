// Products in int8 on AVX2 without VNNI. See kernel.GroupBytes.

package main

import "github.com/cnn/cnn/internal/kernel"

// sumByteGroups is gemm.sum with the tile's registers as sums in int16. After each group it widens
// them, and adds them to totals on the stack.
func (g *gemm) sumByteGroups() {
	m, width := g.x86(), len(g.sums[0])
	totals := g.strideB // a spare register, since the rows of B lie together
	g.stack(totals, len(g.rows)*width)
	total := func(i, j int) address { return address{base: totals, offset: (i*width + j) * g.vectorBytes()} }
	for i, row := range g.sums {
		for j, zeros := range row {
			g.store(total(i, j), zeros)
		}
	}
	terms, product := g.vector(), g.vector()
	g.loop(func() {
		for step := range kernel.GroupSteps {
			g.entry(g.scratch(), g.cursor, step)
			g.withRowOfB(step, func(factors []operand) {
				for i, row := range g.rows {
					g.broadcast(terms, address{base: row, index: g.scratch()})
					for j, sum := range g.sums[i] {
						if step == 0 {
							m.instruction("VPMADDUBSW", factors[j], terms, sum)
						} else {
							m.instruction("VPMADDUBSW", factors[j], terms, product)
							m.instruction("VPADDW", product, sum, sum)
						}
					}
				}
			})
		}
		for j := range width {
			g.load(terms, g.inB(kernel.GroupSteps, j))
			for i, row := range g.sums {
				m.instruction("VPMADDWD", terms, row[j], row[j])
				m.instruction("VPADDD", total(i, j), row[j], row[j])
				g.store(total(i, j), row[j])
			}
		}
		g.increase(g.pointer, literal(kernel.GroupedRows(kernel.GroupSteps)*width*g.vectorBytes()))
		g.increase(g.cursor, literal(4*kernel.GroupSteps))
		g.fetchAhead()
	}, func(top string) { g.jumpIfBelow(g.cursor, g.depthEnd, top) })
}

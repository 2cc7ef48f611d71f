// Products in int8 on AVX2 without VNNI. See kernel.GroupBytes.

package main

import "github.com/cnn/cnn/internal/kernel"

// groupedBytes has lower tiles than the others. With more sums, too much of B would be loaded again for each row.
var groupedBytes = precision{name: "U8S8", integer: true, mostSums: 10}

// sumByteGroups is gemm.sum for two steps at a time, whose products are added in int16 and then widened.
func (g *gemm) sumByteGroups() {
	m, terms, products := g.x86(), g.newVectors(kernel.GroupSteps), g.newVectors(kernel.GroupSteps)
	offsets := [kernel.GroupSteps]scalar{g.scratch(), g.strideB} // which is spare, since the rows of B lie together
	g.loop(func() {
		var factors [kernel.GroupSteps][]operand
		multipliers := g.rowOfB(kernel.GroupSteps)
		for step, offset := range offsets {
			factors[step] = g.rowOfB(step)
			g.entry(offset, g.cursor, step)
		}
		for i, row := range g.rows {
			for step, offset := range offsets {
				g.broadcast(terms[step], address{base: row, index: offset})
			}
			for j, sum := range g.sums[i] {
				for step, product := range products {
					m.instruction("VPMADDUBSW", factors[step][j], terms[step], product)
				}
				m.instruction("VPADDW", products[1], products[0], products[0])
				m.instruction("VPMADDWD", multipliers[j], products[0], products[0])
				m.instruction("VPADDD", products[0], sum, sum)
			}
		}
		g.increase(g.pointer, literal(kernel.GroupedRows(kernel.GroupSteps)*len(multipliers)*g.vectorBytes()))
		g.increase(g.cursor, literal(4*kernel.GroupSteps))
		g.fetchAhead()
	}, func(top string) { g.jumpIfBelow(g.cursor, g.depthEnd, top) })
}

// Indirect GEMM micro-kernels: a [height,K] x [K,width] tile is summed in registers. See kernel.Gemm.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

func writeGemms(f *file) string {
	heights := func(kind string, p precision, width int, sum func(*gemm)) string {
		var names []string
		for height := 1; height <= f.Heights[width-1] && (p.mostSums == 0 || height*width <= p.mostSums); height++ {
			names = append(names, f.routine(fmt.Sprintf("%s%sTile%dx%d", kind, p.name, height, width*f.Lanes), "Gemm", func(r *routine) {
				newGemm(r, p, height, width).write(sum)
			}))
		}
		return list(names)
	}
	precisions := [kernel.Precisions]precision{float, bfloat16, unsignedBytes, {name: "S16"}}
	if f.SignedBytes {
		precisions[kernel.Int8] = signedBytes
	}
	widths := func(kind string, p precision, sum func(*gemm)) string {
		var lists []string
		for i := range f.Heights {
			lists = append(lists, heights(kind, p, i+1, sum))
		}
		return list(lists)
	}
	var plain, adjacent, pairs []string
	for i, p := range precisions {
		switch {
		case !f.Has(kernel.Precision(i)):
			plain = append(plain, "nil")
			continue
		case kernel.Precision(i) == kernel.Int16:
			plain = append(plain, widths("gemm", p, (*gemm).sumInt16))
		case kernel.Precision(i) == kernel.Int8 && f.GroupedBytes:
			plain = append(plain, widths("groups", groupedBytes, (*gemm).sumByteGroups))
		default:
			plain = append(plain, widths("gemm", p, (*gemm).sum))
		}
		if f.RowPairs {
			adjacent = append(adjacent, heights("adjacent", p, 1, (*gemm).sumAdjacent))
			if !p.integer {
				pairs = append(pairs, heights("pairs", p, 1, (*gemm).sumPairs))
			}
		}
	}
	depthwise := widths("depthwise", float, (*gemm).sumDepthwise)
	fields := fmt.Sprintf("Gemm: [kernel.Precisions][][]func(*Gemm)%s,\nDepthwise: [][]func(*Gemm)%s,\n", list(plain), depthwise)
	if f.GroupedBytes {
		fields += fmt.Sprintf("VNNI: [][]func(*Gemm)%s,\n", widths("gemm", unsignedBytes, (*gemm).sum))
	}
	if adjacent != nil {
		fields += fmt.Sprintf("Adjacent: [kernel.Precisions][]func(*Gemm)%s,\nPairs: [kernel.Precisions][]func(*Gemm)%s,\n", list(adjacent), list(pairs))
	}
	return fields
}

// precision is how a matrix kernel multiplies.
type precision struct {
	name     string
	dot      func(r *routine, sum, a, b vector)                // adds the products within each four bytes
	step     func(g *gemm, sums, factors []vector, at address) // is dot for a row of sums, with the word of A that is at an address
	integer  bool                                              // the sums are integers
	mostSums int                                               // in a tile, if fewer than the registers would hold
}

var float = precision{
	name: "F32",
	dot:  func(r *routine, sum, a, b vector) { r.compute(multiplyAdd, sum, a, b) },
	step: func(g *gemm, sums, factors []vector, at address) { g.multiplyAddScalar(sums, factors, at) },
}

// gemm writes a routine that keeps one tile of C in registers while it runs through the depth.
type gemm struct {
	*tile
	precision precision

	strideB, ahead               scalar
	a, b, moved                  scalar // where this repeat is in A and B, and how far C has moved
	rowTable, outTable, depthEnd scalar
	unrolledEnd                  scalar // from here on in Depth, too few steps are left for a whole turn
	stored                       bool   // the sum has written its own results
}

func newGemm(r *routine, p precision, height, width int) *gemm {
	g := &gemm{tile: newTile(r, height, width), precision: p}
	g.rowTable, g.outTable = r.variable(), r.variable()
	g.strideB, g.ahead = r.from(r.register(), r.field("StrideB")), r.from(r.register(), r.field("Ahead"))
	g.a, g.b, g.moved = r.from(r.variable(), r.field("A")), r.from(r.variable(), r.field("B")), r.from(r.variable(), literal(0))
	g.depthEnd = r.endOf("Depth")
	if r.isAVX2() {
		g.unrolledEnd = r.from(r.variable(), g.depthEnd)
		r.increase(g.unrolledEnd, literal(-4*(unroll-1)))
	}
	return g
}

func (g *gemm) write(sum func(*gemm)) {
	g.repeat(g.variable(), g.field("Repeats"), func() {
		g.set(g.rowTable, g.field("Rows"))
		g.set(g.outTable, g.field("Out"))
		g.repeat(g.variable(), g.field("tiles"), func() {
			g.unlessZero(g.field("Add"), func() {
				g.findResults()
				g.call("fetch", (*tile).fetchAddends)
			})
			g.start()
			g.unlessZero(g.length("Depth"), func() { sum(g) })
			if !g.stored {
				g.epilogue()
			}
			g.increase(g.rowTable, literal(4*len(g.rows)))
			g.increase(g.outTable, literal(4*len(g.rows)))
		})
		g.advance(g.a, g.field("StepA"))
		g.advance(g.b, g.field("StepB"))
		g.increase(g.moved, g.field("StepC"))
	})
}

func (g *gemm) readRows(table scalar) {
	g.set(g.cursor, table)
	for i, row := range g.rows {
		g.entry(row, g.cursor, i)
	}
}

// findResults gets ready for [tile.eachSum].
func (g *gemm) findResults() {
	g.readRows(g.outTable)
	g.set(g.cursor, g.moved)
}

func (g *gemm) start() {
	g.readRows(g.rowTable)
	g.set(g.pointer, g.a)
	for _, row := range g.rows {
		g.offset(row, g.pointer, row)
	}
	g.eachSum("", func(sum vector, _ address) { g.zero(sum) })
	g.set(g.pointer, g.b)
	g.set(g.cursor, g.field("Depth"))
}

// eachStep runs through the depth, and calls product for each row with that step's row of B.
func (g *gemm) eachStep(product func(sums, factors []vector, at address)) {
	step := func(offset scalar, b address) {
		factors := make([]vector, len(g.sums[0]))
		for j := range factors {
			factors[j] = g.loaded(address{b.base, b.index, j * g.vectorBytes()})
		}
		for i, row := range g.rows {
			g.scope(func() { product(g.sums[i], factors, address{base: row, index: offset}) })
		}
	}
	oneByOne := func() {
		g.eachEntry(g.cursor, g.depthEnd, func(offset scalar) {
			step(offset, address{base: g.pointer})
			g.advance(g.pointer, g.strideB)
			g.fetchAhead()
		})
	}
	if g.isAVX2() {
		g.ifBelow(g.cursor, g.unrolledEnd, func() { g.unrolled(step) })
		g.ifBelow(g.cursor, g.depthEnd, oneByOne)
	} else {
		oneByOne()
	}
}

// unroll is the steps in a turn of AVX2's loop. Its steps are so short that the loop's own instructions
// hold it back, when another thread shares the core.
const unroll = 4

// unrolled takes all whole turns.
func (g *gemm) unrolled(step func(offset scalar, b address)) {
	// inPairs visits the addresses base + i·stride, and leaves base after them.
	inPairs := func(base, stride scalar, visit func(i int, at address)) {
		for i := 0; i < unroll; i += 2 {
			g.scope(func() { visit(i, address{base: base}) })
			g.scope(func() { visit(i+1, address{base: base, index: stride}) })
			g.emit("LEAQ (%s)(%s*8), %[1]s", base, stride)
		}
	}
	g.loop(func() {
		inPairs(g.pointer, g.strideB, func(i int, b address) {
			g.entry(g.scratch(), g.cursor, i)
			step(g.scratch(), b)
		})
		inPairs(g.ahead, g.from(g.scratch(), g.field("aheadStep")), func(_ int, at address) { g.prefetch(at, 2) })
		g.increase(g.cursor, literal(4*unroll))
	}, func(top string) { g.jumpIfBelow(g.cursor, g.unrolledEnd, top) })
}

// inB is vector j of a row of B, counted from the current one, where the rows lie together.
func (g *gemm) inB(row, j int) address {
	return address{base: g.pointer, offset: (row*len(g.sums[0]) + j) * g.vectorBytes()}
}

// rowOfB loads such a row into new registers, as far as the tile leaves any.
func (g *gemm) rowOfB(row int) []operand {
	factors := make([]operand, len(g.sums[0]))
	for j := range factors {
		if factors[j] = g.inB(row, j); g.used < g.vectors {
			factors[j] = g.loaded(factors[j])
		}
	}
	return factors
}

func (g *gemm) fetchAhead() {
	g.prefetch(address{base: g.ahead}, 2)
	g.advance(g.ahead, g.field("aheadStep"))
}

func (g *gemm) sum() {
	g.eachStep(func(sums, factors []vector, at address) { g.precision.step(g, sums, factors, at) })
}

func (g *gemm) sumDepthwise() {
	g.eachStep(func(sums, factors []vector, at address) {
		for j, sum := range sums {
			g.compute(multiplyAdd, sum, factors[j], address{at.base, at.index, j * g.vectorBytes()})
		}
	})
}

func (g *gemm) epilogue() {
	g.findResults()
	if g.precision.integer {
		g.eachColumn("Scale", func(sum, scale vector) {
			g.toFloats(sum)
			g.compute(multiply, sum, sum, scale)
		})
	}
	g.call("epilogue", (*tile).epilogue)
}

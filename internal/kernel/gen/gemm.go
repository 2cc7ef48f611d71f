package main

import "fmt"

func writeGemms(f *file) string {
	heights := func(kind string, p precision, most, width int) string {
		var names []string
		for height := 1; height <= most; height++ {
			names = append(names, f.routine(fmt.Sprintf("%s%sTile%dx%d", kind, p.name, height, width*f.lanes), "Gemm", func(r *routine) {
				newGemm(r, p, height, width).write()
			}))
		}
		return list(names)
	}
	precisions := []precision{float}
	if f.name == "AVX512" {
		precisions = append(precisions, narrowPrecisions...)
	}
	var tables []string
	for _, p := range precisions {
		var widths []string
		for i, rows := range f.tileRows {
			widths = append(widths, heights("gemm", p, rows, i+1))
		}
		tables = append(tables, list(widths))
	}
	return fmt.Sprintf("gemm: [precisions][][]func(*Gemm)%s,\nlanewise: []func(*Gemm)%s,\n", list(tables), heights("lanewise", lanewise, f.tileRows[0], 1))
}

// precision is how a matrix kernel multiplies.
type precision struct {
	name    string
	product func(r *routine, sums, factors []vector, at address) // sums[i] += factors[i] · the operand at
	whole   bool                                                 // the sums are integers
}

var (
	float    = precision{name: "F32", product: func(r *routine, sums, factors []vector, at address) { r.multiplyAddScalar(sums, factors, at) }}
	lanewise = precision{name: "F32", product: func(r *routine, sums, factors []vector, at address) { r.compute(multiplyAdd, sums[0], factors[0], at) }}
)

// gemm writes a routine that keeps one tile of C in registers while it runs through the depth.
type gemm struct {
	*routine
	precision precision
	sums      [][]vector // [row][vector]
	rows      []scalar   // pointers into A while summing, and offsets into C before and after

	cursor, pointer, strideB, ahead scalar
	a, b, moved                     scalar // where this repeat is in A and B, and how far C has moved
	rowTable, outTable, depthEnd    scalar
}

func newGemm(r *routine, p precision, height, width int) *gemm {
	g := &gemm{routine: r, precision: p, cursor: r.register(), pointer: r.register(), rowTable: r.variable(), outTable: r.variable()}
	for range height {
		g.sums, g.rows = append(g.sums, r.newVectors(width)), append(g.rows, r.register())
	}
	g.strideB, g.ahead = r.from(r.register(), r.field("StrideB")), r.from(r.register(), r.field("Ahead"))
	g.a, g.b, g.moved = r.from(r.variable(), r.field("A")), r.from(r.variable(), r.field("B")), r.from(r.variable(), literal(0))
	g.depthEnd = r.endOf("Depth")
	return g
}

func (g *gemm) write() {
	g.repeat(g.variable(), g.field("Repeats"), func() {
		g.set(g.rowTable, g.field("Rows"))
		g.set(g.outTable, g.field("Out"))
		g.repeat(g.variable(), g.field("tiles"), func() {
			g.unlessZero(g.field("Add"), func() {
				g.readRows(g.outTable)
				g.eachSum("Add", func(_ vector, at address) { g.prefetch(at, 1) })
			})
			g.sum()
			g.finish()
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

// eachSum visits the tile's vectors with their places in a field that is laid out like C.
func (g *gemm) eachSum(field string, visit func(sum vector, at address)) {
	if field != "" {
		g.set(g.pointer, g.field(field))
		g.advance(g.pointer, g.moved)
	}
	for i, row := range g.sums {
		for j, sum := range row {
			visit(sum, address{g.pointer, g.rows[i], j * g.vectorBytes()})
		}
	}
}

func (g *gemm) sum() {
	g.readRows(g.rowTable)
	g.set(g.pointer, g.a)
	for _, row := range g.rows {
		g.offset(row, g.pointer, row)
	}
	g.eachSum("", func(sum vector, _ address) { g.zero(sum) })
	g.set(g.pointer, g.b)
	g.set(g.cursor, g.field("Depth"))
	g.unlessZero(g.length("Depth"), func() {
		g.eachEntry(g.cursor, g.depthEnd, func(offset scalar) {
			factors := make([]vector, len(g.sums[0]))
			for j := range factors {
				factors[j] = g.loaded(address{base: g.pointer, offset: j * g.vectorBytes()})
			}
			for i, row := range g.rows {
				g.precision.product(g.routine, g.sums[i], factors, address{base: row, index: offset})
			}
			g.advance(g.pointer, g.strideB)
			if len(factors) > 1 { // narrower tiles have no loads to spare
				g.prefetch(address{base: g.ahead}, 2)
				g.advance(g.ahead, g.field("aheadStep"))
			}
		})
	})
}

func (g *gemm) finish() {
	g.readRows(g.outTable)
	if g.precision.whole {
		g.eachSum("Scale", func(sum vector, at address) {
			g.avx512().instruction("VCVTDQ2PS", sum, sum)
			g.compute(multiply, sum, sum, address{base: at.base, offset: at.offset})
		})
	}
	g.unlessZero(g.field("Bias"), func() {
		g.eachSum("Bias", func(sum vector, at address) { g.compute(add, sum, sum, address{base: at.base, offset: at.offset}) })
	})
	g.unlessZero(g.field("Add"), func() {
		g.eachSum("Add", func(sum vector, at address) { g.compute(add, sum, sum, at) })
	})
	g.unlessZero(g.field("Clamp"), func() {
		low, high := g.spread("Low"), g.spread("High")
		g.eachSum("", func(sum vector, _ address) {
			g.compute(maximum, sum, low, sum)
			g.compute(minimum, sum, high, sum)
		})
	})
	g.eachSum("C", func(sum vector, at address) { g.store(at, sum) })
}

package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

func writeTransforms(f *file) string {
	var tiles []string
	for _, tile := range winograd.Tiles {
		var plain, paired []string
		for i, name := range []string{"Input", "Filter", "Output", "OutputGradient", "FilterGradient"} {
			stage := winograd.Stage(i)
			write := func(p precision) string {
				matrix := tile.Matrix(stage)
				return f.routine(fmt.Sprintf("winograd%s%sFrom%dTo%d", name, p.name, len(matrix[0]), len(matrix)), "Transform",
					func(r *routine) { r.transformSquares(tile, stage, p.name != float.name) })
			}
			plain = append(plain, write(float))
			if f.name == "AVX512" && tile.SuitsBFloat16() && stage != winograd.Output && stage != winograd.FilterGradient {
				paired = append(paired, fmt.Sprintf("winograd.%s: %s", name, write(narrowPrecisions[0])))
			}
		}
		byPrecision := []string{list(plain)}
		if paired != nil {
			byPrecision = append(byPrecision, list(paired))
		}
		tiles = append(tiles, fmt.Sprintf("{Outputs: %d, Kernel: %d}: %s", tile.Outputs, tile.Kernel, list(byPrecision)))
	}
	return fmt.Sprintf("transform: map[winograd.Tile]*Transforms%s,\n", list(tiles))
}

// transformSquares writes M x Mᵀ as two passes: down each column into a buffer, and along its rows.
func (r *routine) transformSquares(tile winograd.Tile, stage winograd.Stage, paired bool) {
	outputs, inputs := len(tile.Matrix(stage)), len(tile.Matrix(stage)[0])
	buffer, half, line, pointer, counter, index := r.register(), r.register(), r.register(), r.register(), r.register(), r.register()
	inRow, inPixel := r.from(r.register(), r.field("In+View_Row")), r.from(r.register(), r.field("In+View_Pixel"))
	outRow, outPixel := r.from(r.register(), r.field("Out+View_Row")), r.from(r.register(), r.field("Out+View_Pixel"))
	from, to := r.from(r.variable(), r.field("From")), r.from(r.variable(), r.field("To"))
	r.stack(buffer, outputs*inputs)
	start := func(data string, table scalar) {
		r.set(half, buffer)
		r.entry(pointer, table, 0)
		r.set(line, r.field(data))
		r.advance(line, pointer)
		r.advance(line, index)
	}
	square := func(data string, table scalar, store func(address, vector)) {
		start(data, table)
		r.repeat(counter, literal(inputs), func() {
			r.set(pointer, line)
			r.multiplyByMatrix(tile.Matrix(stage), func(x vector, _ int) {
				r.load(x, address{base: pointer})
				r.advance(pointer, inRow)
			}, func(y vector, i int) { r.store(address{base: half, offset: i * inputs * r.vectorBytes()}, y) })
			r.advance(line, inPixel)
			r.increase(half, literal(r.vectorBytes()))
		})
		start("Out+View_Data", to)
		r.repeat(counter, literal(outputs), func() {
			r.set(pointer, line)
			r.multiplyByMatrix(tile.Matrix(stage), func(x vector, j int) {
				r.load(x, address{base: half, offset: j * r.vectorBytes()})
			}, func(y vector, _ int) {
				store(address{base: pointer}, y)
				r.advance(pointer, outPixel)
			})
			r.advance(line, outRow)
			r.increase(half, literal(inputs*r.vectorBytes()))
		})
	}
	tables, visit := []scalar{from, to}, func() { square("In+View_Data", from, r.store) }
	if paired {
		with, end, low, high := r.from(r.variable(), r.field("With")), r.endOf("With"), r.storeHalf(false), r.storeHalf(true)
		tables, visit = append(tables, with), func() {
			square("In+View_Data", from, low)
			r.ifBelow(with, end, func() { square("Partner", with, high) })
		}
	}
	r.repeat(r.variable(), r.length("From"), func() {
		r.eachVector(index, r.field("Channels"), visit)
		for _, table := range tables {
			r.increase(table, literal(4))
		}
	})
}

// multiplyByMatrix writes y = m x, calling get and put in order, and overwrites m. Points come in
// pairs ±p, so neighbouring rows or columns of m differ only in signs and share half their work.
func (r *routine) multiplyByMatrix(m winograd.Matrix, get, put func(v vector, i int)) {
	x := r.newVectors(len(m[0]))
	for j := range x {
		get(x[j], j)
	}
	even, odd, y := r.vector(), r.vector(), r.vector()
	for j := 1; j < len(x); j++ {
		if slices.ContainsFunc(m, func(row []float64) bool { return math.Abs(row[j-1]) != math.Abs(row[j]) }) {
			continue
		}
		r.compute(add, y, x[j-1], x[j])
		r.compute(subtract, x[j], x[j-1], x[j])
		x[j-1], y = y, x[j-1]
		for _, row := range m {
			row[j-1], row[j] = (row[j-1]+row[j])/2, (row[j-1]-row[j])/2
		}
		j++
	}
	for i := 0; i < len(m); i++ {
		if i+1 == len(m) || !slices.EqualFunc(m[i], m[i+1], func(a, b float64) bool { return math.Abs(a) == math.Abs(b) }) {
			put(r.combine(y, m[i], x), i)
			continue
		}
		same, opposite := make([]float64, len(x)), make([]float64, len(x))
		for j := range x {
			same[j], opposite[j] = (m[i][j]+m[i+1][j])/2, (m[i][j]-m[i+1][j])/2
		}
		a, b := r.combine(even, same, x), r.combine(odd, opposite, x)
		r.compute(add, y, a, b)
		put(y, i)
		i++
		r.compute(subtract, y, a, b)
		put(y, i)
	}
}

// combine computes Σ factors[j]·x[j] and returns where it is: in dst, or in x if nothing was to do.
func (r *routine) combine(dst vector, factors []float64, x []vector) vector {
	first, sum := slices.Index(factors, 1), dst
	if first >= 0 {
		sum = x[first]
	} else {
		first = slices.IndexFunc(factors, func(factor float64) bool { return factor != 0 })
		r.compute(multiply, dst, x[first], constant(factors[first]))
	}
	for j, factor := range factors {
		switch {
		case j == first || factor == 0:
			continue
		case factor == 1:
			r.compute(add, dst, sum, x[j])
		case factor == -1:
			r.compute(subtract, dst, sum, x[j])
		default:
			if sum != dst {
				r.load(dst, sum)
			}
			r.compute(multiplyAdd, dst, x[j], constant(factor))
		}
		sum = dst
	}
	return sum
}

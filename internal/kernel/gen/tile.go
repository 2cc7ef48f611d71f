// The GEMM's epilogue: bias, residual sum, activation and store of a [height,width] register tile.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// tile is the registers that hold a part of a Gemm's C. Every kind of product has the same ones, so
// that all can share the code that finishes them.
type tile struct {
	*routine
	sums            [][]vector // [row][vector]
	rows            []scalar   // pointers into A while summing, and offsets into C before and after
	cursor, pointer scalar     // before and after summing, cursor is how far C has moved
}

func newTile(r *routine, height, width int) *tile {
	t := &tile{routine: r, cursor: r.register(), pointer: r.register()}
	for range height {
		t.sums, t.rows = append(t.sums, r.newVectors(width)), append(t.rows, r.register())
	}
	return t
}

// call runs body as a subroutine.
func (t *tile) call(name string, body func(*tile)) {
	height, width := len(t.sums), len(t.sums[0])
	t.emit("CALL %s", t.subroutine(fmt.Sprintf("%s%dx%d", name, height, width*t.Lanes), t.argument, func(r *routine) {
		body(newTile(r, height, width))
	}))
}

func (t *tile) pointAt(field string) {
	t.set(t.pointer, t.field(field))
	t.advance(t.pointer, t.cursor)
}

// eachColumn visits the vectors with their part of a field that has a value for each column.
func (t *tile) eachColumn(field string, visit func(sum, values vector)) {
	t.pointAt(field)
	for j := range t.sums[0] {
		t.scope(func() {
			values := t.loaded(address{base: t.pointer, offset: j * t.vectorBytes()})
			for _, row := range t.sums {
				visit(row[j], values)
			}
		})
	}
}

// eachSum visits the vectors with their places in a field that is laid out like C.
func (t *tile) eachSum(field string, visit func(sum vector, at address)) {
	if field != "" {
		t.pointAt(field)
	}
	for i, row := range t.sums {
		for j, sum := range row {
			t.scope(func() { visit(sum, address{t.pointer, t.rows[i], j * t.vectorBytes()}) })
		}
	}
}

// inFormat runs body for the format that a field has.
func (t *tile) inFormat(field string, body func(f format)) {
	choose(t.routine, t.field("Format"+field+"+Format_Precision"), t.precisions(), func(precision kernel.Precision) {
		t.withOwnConstants(func() { body(t.format("Format"+field, precision)) })
	})
}

// eachSumIn is eachSum for a field that has a format.
func (t *tile) eachSumIn(field string, visit func(f format, sum vector, at address)) {
	t.inFormat(field, func(f format) { t.eachSum(field, func(sum vector, at address) { visit(f, sum, at) }) })
}

func (t *tile) fetchAddends() {
	t.eachSumIn("Add", func(f format, _ vector, at address) { f.fetch(at) })
}

// epilogue adds Bias and Add to the sums, activates them and stores them in C.
func (t *tile) epilogue() {
	t.unlessZero(t.field("Bias"), func() {
		t.eachColumn("Bias", func(sum, bias vector) { t.compute(add, sum, sum, bias) })
	})
	t.unlessZero(t.field("Add"), func() {
		t.eachSumIn("Add", func(f format, sum vector, at address) { t.compute(add, sum, sum, f.operand(at)) })
	})
	choose(t.routine, t.field("Activation"), gemmActivations(), func(f kernel.Activation) {
		t.withOwnConstants(func() {
			if t.isAVX2() && f.Clamps() && f != kernel.Identity {
				t.held[0] = t.loaded(constant(0))
			}
			t.eachSum("", func(sum vector, _ address) { activations[f].value(t.routine, sum) })
		})
	})
	t.inFormat("C", func(f format) {
		store := f.rowStorer(len(t.sums[0]))
		t.pointAt("C")
		for i, row := range t.sums {
			store(address{base: t.pointer, index: t.rows[i]}, row)
		}
	})
}

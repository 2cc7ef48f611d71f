// Loops and branches.

package main

import (
	"fmt"
	"slices"
)

func (r *routine) label() string {
	r.labels++
	return fmt.Sprint("l", r.labels)
}

func (r *routine) place(label string) { fmt.Fprintf(r.out, "%s:\n", label) }

// loop runs body once, and again for as long as the jump that again writes is taken.
func (r *routine) loop(body func(), again func(top string)) {
	top := r.label()
	r.place(top)
	r.scope(body)
	again(top)
}

// repeat runs body count times, which must be at least once.
func (r *routine) repeat(counter, count scalar, body func()) {
	r.set(counter, count)
	r.loop(body, func(top string) { r.countDown(counter, top) })
}

// eachVector runs body with index at 0, lanes, 2·lanes and so on, below end.
func (r *routine) eachVector(index, end scalar, body func()) {
	r.set(index, literal(0))
	r.loop(body, func(top string) {
		r.increase(index, literal(r.Lanes))
		r.jumpIfBelow(index, end, top)
	})
}

// eachEntry runs body with each entry of a table in the scratch register. Cursor must start at the table.
func (r *routine) eachEntry(cursor, end scalar, body func(entry scalar)) {
	r.loop(func() {
		r.entry(r.scratch(), cursor, 0)
		body(r.scratch())
	}, func(top string) {
		r.increase(cursor, literal(4))
		r.jumpIfBelow(cursor, end, top)
	})
}

// endOf is a new variable that points past a field that is a slice.
func (r *routine) endOf(name string) scalar {
	end := r.from(r.variable(), r.field(name))
	r.advance(end, r.length(name))
	return end
}

func (r *routine) unlessZero(s scalar, body func()) {
	skip := r.label()
	r.jumpIfZero(s, skip)
	r.scope(body)
	r.place(skip)
}

// unlessBit runs body if a bit of s is clear.
func (r *routine) unlessBit(s scalar, bit int, body func()) {
	skip := r.label()
	r.jumpIfBit(s, bit, skip)
	r.scope(body)
	r.place(skip)
}

// either runs body(true) if s is not zero, and body(false) if it is.
func (r *routine) either(s scalar, body func(set bool)) {
	done := r.label()
	r.unlessZero(s, func() {
		body(true)
		r.emit("JMP %s", done)
	})
	r.scope(func() { body(false) })
	r.place(done)
}

// choose runs body for the one of some rising values that s has.
func choose[T ~int](r *routine, s scalar, values []T, body func(value T)) {
	labels, done := make([]string, len(values)), r.label()
	for i, value := range values[:len(values)-1] {
		labels[i] = r.label()
		r.jumpIfBelow(r.from(r.scratch(), s), literal(int(value)+1), labels[i])
	}
	for i, value := range slices.Backward(values) {
		if labels[i] != "" {
			r.place(labels[i])
		}
		r.scope(func() { body(value) })
		if i > 0 {
			r.emit("JMP %s", done)
		}
	}
	r.place(done)
}

func (r *routine) ifBelow(a, b scalar, body func()) {
	below, skip := r.label(), r.label()
	r.jumpIfBelow(a, b, below)
	r.emit("JMP %s", skip)
	r.place(below)
	r.scope(body)
	r.place(skip)
}

package main

import (
	"fmt"
	"math"
	"strings"
)

// mapping is a routine that visits a window one vector at a time.
type mapping struct {
	name  string
	views string // which of Out, X and Y it uses
	// prepare loads what a vector of channels needs, and returns the code for each of its pixels.
	prepare func(m *mapper) (visit func())
}

var mappings = []mapping{
	{"fill", "Out", func(m *mapper) func() {
		value := m.spread("Value")
		return func() { m.store(m.at("Out"), value) }
	}},
	{"copy", "Out X", func(m *mapper) func() {
		return func() { m.store(m.at("Out"), m.loaded(m.at("X"))) }
	}},
	{"add", "Out X Y", binary(add)},
	{"multiply", "Out X Y", binary(multiply)},
	{"moments", "X", func(m *mapper) func() {
		centre, sum1, sum2 := m.channel("C"), m.total("Sum1"), m.total("Sum2")
		return func() {
			x := m.loaded(m.at("X"))
			m.compute(subtract, x, x, centre)
			m.compute(add, sum1, sum1, x)
			m.compute(multiplyAdd, sum2, x, x)
		}
	}},
	{"max", "Out X", largest(false)},
	{"argMax", "Out X Y", largest(true)},
	{"sum", "Out X", func(m *mapper) func() {
		factor := m.spread("Value")
		return func() {
			sum := m.loaded(constant(0))
			m.eachTap("X", func(at address) { m.compute(add, sum, sum, at) })
			m.compute(multiply, sum, sum, factor)
			m.store(m.at("Out"), sum)
		}
	}},
	{"spreadMax", "Out X Y", func(m *mapper) func() {
		return func() {
			x, countdown, share := m.loaded(m.at("X")), m.loaded(m.at("Y")), m.vector()
			m.eachTap("Out", func(at address) {
				m.keepIf(share, x, countdown, equal, constant(0))
				m.compute(subtract, countdown, countdown, constant(1))
				m.compute(add, share, share, at)
				m.store(at, share)
			})
		}
	}},
	{"spreadSum", "Out X", func(m *mapper) func() {
		factor := m.spread("Value")
		return func() {
			share, sum := m.vector(), m.vector()
			m.compute(multiply, share, factor, m.at("X"))
			m.eachTap("Out", func(at address) {
				m.compute(add, sum, share, at)
				m.store(at, sum)
			})
		}
	}},
}

func binary(op arithmetic) func(*mapper) func() {
	return func(m *mapper) func() {
		return func() {
			x := m.loaded(m.at("X"))
			m.compute(op, x, x, m.at("Y"))
			m.store(m.at("Out"), x)
		}
	}
}

func largest(withNumber bool) func(*mapper) func() {
	return func(m *mapper) func() {
		return func() {
			best, winner, number, better := m.loaded(constant(math.Inf(-1))), m.vector(), m.vector(), m.vector()
			if withNumber {
				m.zero(winner)
				m.zero(number)
			}
			m.eachTap("X", func(at address) {
				x := m.loaded(at)
				if withNumber {
					m.keepIf(better, number, best, less, x)
					m.compute(maximum, winner, winner, better)
					m.compute(add, number, number, constant(1))
				}
				m.compute(maximum, best, best, x)
			})
			m.store(m.at("Out"), best)
			if withNumber {
				m.store(m.at("Y"), winner)
			}
		}
	}
}

// activated gives the three routines of an activation.
func activated(f activation) []mapping {
	// affine returns the code that loads x and computes z = Scale·x + Shift.
	affine := func(m *mapper) func() (x, z vector) {
		scale, shift := m.channel("Scale"), m.channel("Shift")
		return func() (x, z vector) {
			x, z = m.loaded(m.at("X")), m.loaded(shift)
			m.compute(multiplyAdd, z, x, scale)
			return x, z
		}
	}
	chained := func(m *mapper) func() (x, gradient vector) {
		input := affine(m)
		return func() (x, gradient vector) {
			x, z := input()
			gradient = m.loaded(m.at("Y"))
			m.scope(func() { f.chain(m.routine, gradient, z) })
			return x, gradient
		}
	}
	return []mapping{
		{"activate" + f.name, "Out X", func(m *mapper) func() {
			input := affine(m)
			return func() {
				_, z := input()
				f.value(m.routine, z)
				m.store(m.at("Out"), z)
			}
		}},
		{"reduce" + f.name, "X Y", func(m *mapper) func() {
			input, centre, sum1, sum2 := chained(m), m.channel("C"), m.total("Sum1"), m.total("Sum2")
			return func() {
				x, gradient := input()
				m.compute(subtract, x, x, centre)
				m.compute(add, sum1, sum1, gradient)
				m.compute(multiplyAdd, sum2, gradient, x)
			}
		}},
		{"backprop" + f.name, "Out X Y", func(m *mapper) func() {
			input, a, b, c := chained(m), m.channel("A"), m.channel("B"), m.channel("C")
			return func() {
				x, gradient := input()
				sum := m.loaded(c)
				m.compute(multiplyAdd, sum, x, b)
				m.compute(multiplyAdd, sum, gradient, a)
				m.store(m.at("Out"), sum)
			}
		}},
	}
}

func writeMaps(f *file) string {
	var plain []string
	for _, m := range mappings {
		plain = append(plain, m.write(f))
	}
	var byOp [3][]string
	for _, function := range activations {
		for op, m := range activated(function) {
			byOp[op] = append(byOp[op], m.write(f))
		}
	}
	return fmt.Sprintf("maps: [...]func(*Map)%s,\nactivated: [...][activations]func(*Map)%s,\n",
		list(plain), list([]string{list(byOp[0]), list(byOp[1]), list(byOp[2])}))
}

// mapper writes the loops that all mappings share: over rows, then vectors of channels, then
// pixels. That order keeps each channel's constants and sums in registers. It strides through
// memory, so each row prefetches the next.
type mapper struct {
	*routine
	views              map[string]walker
	index, tap, tapEnd scalar
	afterPixels        []func()
}

// walker is a position in a view.
type walker struct{ rowStart, pointer, pixel, row scalar }

func (spec mapping) write(f *file) string {
	return f.routine(spec.name+"F32", "Map", func(r *routine) {
		m := &mapper{routine: r, views: map[string]walker{}, index: r.register(), tap: r.register(), tapEnd: r.endOf("Taps")}
		var walkers []walker
		for name := range strings.FieldsSeq(spec.views) {
			m.views[name] = walker{
				r.from(r.variable(), r.field(name+"+View_Data")), r.register(),
				r.from(r.register(), r.field(name+"+View_Pixel")), r.from(r.register(), r.field(name+"+View_Row")),
			}
			walkers = append(walkers, m.views[name])
		}
		r.repeat(r.variable(), r.field("Extent+Extent_Rows"), func() {
			r.eachVector(m.index, r.field("Extent+Extent_Channels"), func() { m.pixels(walkers, spec.prepare(m)) })
			for _, w := range walkers {
				r.advance(w.rowStart, w.row)
			}
		})
	})
}

func (m *mapper) pixels(walkers []walker, visit func()) {
	for _, w := range walkers {
		m.set(w.pointer, w.rowStart)
		m.advance(w.pointer, m.index)
	}
	m.repeat(m.register(), m.field("Extent+Extent_Pixels"), func() {
		visit()
		for _, w := range walkers {
			m.prefetch(address{base: w.pointer, index: w.row}, 2)
			m.advance(w.pointer, w.pixel)
		}
	})
	for _, finish := range m.afterPixels {
		finish()
	}
}

func (m *mapper) at(view string) address { return address{base: m.views[view].pointer} }

func (m *mapper) inChannel(field string) address {
	return address{base: m.from(m.scratch(), m.field(field)), index: m.index}
}

// channel loads the current channels of a field.
func (m *mapper) channel(field string) vector { return m.loaded(m.inChannel(field)) }

// total is a sum over the row's pixels, which is then added to a field.
func (m *mapper) total(field string) vector {
	sum := m.vector()
	m.zero(sum)
	m.afterPixels = append(m.afterPixels, func() {
		at := m.inChannel(field)
		m.compute(add, sum, sum, at)
		m.store(at, sum)
	})
	return sum
}

func (m *mapper) eachTap(view string, visit func(at address)) {
	m.set(m.tap, m.field("Taps"))
	m.eachEntry(m.tap, m.tapEnd, func(tap scalar) { visit(address{base: m.views[view].pointer, index: tap}) })
}

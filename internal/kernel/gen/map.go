// Elementwise operations, reductions and pooling, one vector of channels at a time. See kernel.Map.

package main

import (
	"fmt"
	"math"
)

// mapping is a routine that visits a window one vector at a time.
type mapping struct {
	name   string
	views  string // which of Out, X and Y it uses
	tapped string // the view that it reads through Taps, if any
	// prepare loads what a vector of channels needs, and returns the code for each of its pixels.
	prepare func(m *mapper) (visit func())
}

var mappings = []mapping{
	{"fill", "Out", "", func(m *mapper) func() {
		value := m.splat("Value")
		return func() { m.put("Out", value) }
	}},
	{"copy", "Out X", "", func(m *mapper) func() {
		return func() { m.put("Out", m.get("X")) }
	}},
	{"add", "Out X Y", "", binary(add)},
	{"multiply", "Out X Y", "", binary(multiply)},
	{"moments", "X", "", func(m *mapper) func() {
		centre, sum1, sum2 := m.channel("C"), m.total("Sum1"), m.total("Sum2")
		return func() {
			x := m.get("X")
			m.compute(subtract, x, x, centre)
			m.compute(add, sum1, sum1, x)
			m.compute(multiplyAdd, sum2, x, x)
		}
	}},
	{"max", "Out X", "X", largest(false)},
	{"argMax", "Out X Y", "X", largest(true)},
	{"sum", "Out X", "X", func(m *mapper) func() {
		factor := m.splat("Value")
		return func() {
			sum := m.loaded(constant(0))
			m.eachTap("X", func(at address) { m.compute(add, sum, sum, at) })
			m.compute(multiply, sum, sum, factor)
			m.put("Out", sum)
		}
	}},
	{"maxBackward", "Out X Y", "Out", func(m *mapper) func() {
		return func() {
			x, countdown, share := m.get("X"), m.get("Y"), m.vector()
			m.eachTap("Out", func(at address) {
				m.keepIf(share, x, countdown, equal, constant(0))
				m.compute(subtract, countdown, countdown, constant(1))
				m.compute(add, share, share, at)
				m.store(at, share)
			})
		}
	}},
	{"sumBackward", "Out X", "Out", func(m *mapper) func() {
		factor := m.splat("Value")
		return func() {
			share, sum := m.vector(), m.vector()
			m.compute(multiply, share, factor, m.get("X"))
			m.eachTap("Out", func(at address) {
				m.compute(add, sum, share, at)
				m.store(at, sum)
			})
		}
	}},
	{"exp", "Out X", "", exponentials},
}

func binary(op arithmetic) func(*mapper) func() {
	return func(m *mapper) func() {
		return func() {
			x := m.get("X")
			m.compute(op, x, x, m.get("Y"))
			m.put("Out", x)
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
			m.put("Out", best)
			if withNumber {
				m.put("Y", winner)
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
			x, z = m.get("X"), m.loaded(shift)
			m.compute(multiplyAdd, z, x, scale)
			return x, z
		}
	}
	chained := func(m *mapper) func() (x, gradient vector) {
		input := affine(m)
		return func() (x, gradient vector) {
			x, z := input()
			gradient = m.get("Y")
			m.scope(func() { f.chain(m.routine, gradient, z) })
			return x, gradient
		}
	}
	return []mapping{
		{"activate" + f.name, "Out X", "", func(m *mapper) func() {
			input := affine(m)
			return func() {
				_, z := input()
				f.value(m.routine, z)
				m.put("Out", z)
			}
		}},
		{"reduce" + f.name, "X Y", "", func(m *mapper) func() {
			input, centre, sum1, sum2 := chained(m), m.channel("C"), m.total("Sum1"), m.total("Sum2")
			return func() {
				x, gradient := input()
				m.compute(subtract, x, x, centre)
				m.compute(add, sum1, sum1, gradient)
				m.compute(multiplyAdd, sum2, gradient, x)
			}
		}},
		{"backprop" + f.name, "Out X Y", "", func(m *mapper) func() {
			input, a, b, c := chained(m), m.channel("A"), m.channel("B"), m.channel("C")
			return func() {
				x, gradient := input()
				sum := m.loaded(c)
				m.compute(multiplyAdd, sum, x, b)
				m.compute(multiplyAdd, sum, gradient, a)
				m.put("Out", sum)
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
	return fmt.Sprintf("Maps: [...]kernel.MapRoutines%s,\nActivated: [...][kernel.Activations]kernel.MapRoutines%s,\n",
		list(plain), list([]string{list(byOp[0]), list(byOp[1]), list(byOp[2])}))
}

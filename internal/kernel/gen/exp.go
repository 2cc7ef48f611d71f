// The exponential function, on a vector register.

package main

import "math"

// powerOfTwo is a minimax fit of 2ᶠ for |f| ≤ ½, within 1e-7 of it. It starts at the constant term.
var powerOfTwo = []constant{1, 0.693146978, 0.240222421, 0.0555073375, 0.00967151287, 0.00132647239}

// exp gives exp(steepness·z) as two new registers that are to be multiplied: 2ⁿ and 2ᶠ, with n whole and
// |f| ≤ ½. It overwrites z.
func (r *routine) exp(z vector, steepness float64) (power, sum vector) {
	// Adding this rounds to a whole number, and leaves n+127, the exponent field of 2ⁿ, in the low bits.
	const rounder = constant(3<<22 + 127)
	power = r.vector()
	r.compute(multiply, z, z, constant(steepness*math.Log2E))
	r.clamp(z, -40, 40) // far enough for float32, and near enough that no gradient turns denormal
	r.compute(add, power, z, rounder)
	r.scope(func() {
		whole := r.vector()
		r.compute(subtract, whole, power, rounder)
		r.compute(subtract, z, z, whole)
	})
	r.shiftLeft(power, power, 23)
	return power, r.polynomial(z, powerOfTwo)
}

// exponentials is the middle pass of a softmax over the pixels.
func exponentials(m *mapper) func() {
	largest, total := m.channel("C"), m.total("Sum1")
	return func() {
		x := m.get("X")
		m.compute(subtract, x, x, largest)
		power, sum := m.exp(x, 1)
		m.compute(multiply, x, sum, power)
		m.compute(add, total, total, x)
		m.put("Out", x)
	}
}

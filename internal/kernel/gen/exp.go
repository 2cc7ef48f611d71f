// The exponential function, on a vector register.

package main

import "math"

// exp gives exp(steepness·z) as two new registers that are to be multiplied: 2ⁿ and 2ᶠ, with n whole and
// |f| ≤ ½. It overwrites z.
func (r *routine) exp(z vector, steepness float64) (power, sum vector) {
	// Adding this rounds to a whole number, and leaves n+127, the exponent field of 2ⁿ, in the low bits.
	const rounder = constant(3<<22 + 127)
	power, sum = r.vector(), r.vector()
	next := r.vector()
	r.compute(multiply, z, z, constant(steepness*math.Log2E))
	r.clamp(z, -40, 40) // far enough for float32, and near enough that no gradient turns denormal
	r.compute(add, power, z, rounder)
	r.compute(subtract, sum, power, rounder)
	r.compute(subtract, z, z, sum)
	r.shiftLeft(power, power, 23)
	taylor := func(k int) constant { return constant(math.Pow(math.Ln2, float64(k)) / math.Gamma(float64(k+1))) }
	r.load(sum, taylor(6))
	for k := 5; k >= 0; k-- {
		r.load(next, taylor(k))
		r.compute(multiplyAdd, next, sum, z)
		sum, next = next, sum
	}
	return power, sum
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

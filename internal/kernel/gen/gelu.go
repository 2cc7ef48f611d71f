// GELU and its derivative, on a vector register. Both are a half plus an odd function, which a ratio of
// polynomials gives for less than an exponential would cost.

package main

// oddRational is u·P(u²)/Q(u²), where u is z/reach, clamped to ±1. Coefficients start at the constant term.
type oddRational struct {
	reach constant
	p, q  []constant
}

// Minimax fits, which are within 6e-7 in float32.
var (
	// erf(z/√2). It ends just over 1, so that a clamp makes GELU exactly 0 or z beyond its reach.
	geluGate = oddRational{
		5.5,
		[]constant{4.38836479, 11.0138903, 46.679882, 49.2991676, 58.77808, 6.65223122},
		[]constant{1, 7.55144501, 25.8333588, 51.0865555, 60.1298332, 31.2103748},
	}
	// 2·GELU'(z) - 1.
	geluSlope = oddRational{
		5.75,
		[]constant{9.17568207, -11.7850189, 178.887573, 7.99399996, 494.075836, 87.6456223},
		[]constant{1, 9.73672962, 44.7967377, 127.327606, 229.470428, 353.66214},
	}
)

func (r *routine) gelu(z vector) {
	r.scope(func() {
		r.timesMeanWithOne(z, r.gate(z, func(gate vector) {
			r.oddRational(gate, geluGate)
			r.clamp(gate, -1, 1)
		}))
	})
}

func (r *routine) geluChain(gradient, z vector) {
	r.oddRational(z, geluSlope)
	r.timesMeanWithOne(gradient, z)
}

// timesMeanWithOne multiplies v by (1 + odd)/2.
func (r *routine) timesMeanWithOne(v, odd vector) {
	r.compute(multiply, v, v, constant(0.5))
	r.compute(multiplyAdd, v, v, odd)
}

// oddRational computes z = f(z).
func (r *routine) oddRational(z vector, f oddRational) {
	r.scope(func() {
		square := r.vector()
		r.compute(multiply, z, z, 1/f.reach)
		r.clamp(z, -1, 1)
		r.compute(multiply, square, z, z)
		r.scope(func() { r.compute(multiply, z, z, r.polynomial(square, f.p)) })
		r.compute(divide, z, z, r.polynomial(square, f.q))
	})
}

// polynomial is a new register with Horner's sum.
func (r *routine) polynomial(x vector, coefficients []constant) vector {
	last := len(coefficients) - 1
	sum, next := r.loaded(coefficients[last]), r.vector()
	for k := last - 1; k >= 0; k-- {
		if r.isAVX2() {
			r.x86().instruction("VFMADD213PS", coefficients[k], x, sum)
			continue
		}
		r.load(next, coefficients[k])
		r.compute(multiplyAdd, next, sum, x)
		sum, next = next, sum
	}
	return sum
}

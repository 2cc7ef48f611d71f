// Activation functions and their derivatives, on a vector register.

package main

import "github.com/cnn/cnn/internal/kernel"

type activation struct {
	name  string
	value func(r *routine, z vector)           // z = f(z)
	chain func(r *routine, gradient, z vector) // gradient *= f'(z); may overwrite z
}

var activations = []activation{
	{"Identity", func(*routine, vector) {}, func(*routine, vector, vector) {}},
	{
		"ReLU",
		func(r *routine, z vector) { r.limit(maximum, z, 0) },
		func(r *routine, gradient, z vector) { r.keepIf(gradient, gradient, r.loaded(constant(0)), less, z) },
	},
	{
		"ReLU6",
		func(r *routine, z vector) { r.clamp(z, 0, 6) },
		func(r *routine, gradient, z vector) { r.keepInside(gradient, z, 0, 6) },
	},
	{"Sigmoid", (*routine).sigmoid, func(r *routine, gradient, z vector) {
		r.sigmoid(z)
		r.compute(multiply, gradient, gradient, z)
		r.compute(multiply, gradient, gradient, r.oneMinus(z))
	}},
	{"Tanh", (*routine).tanh, func(r *routine, gradient, z vector) {
		r.tanh(z)
		r.compute(multiply, z, z, z)
		r.compute(multiply, gradient, gradient, r.oneMinus(z))
	}},
	{"SiLU", (*routine).silu, func(r *routine, gradient, z vector) {
		gate := r.loaded(z)
		r.sigmoid(gate)
		r.compute(multiply, z, z, r.oneMinus(gate))
		r.compute(multiplyAdd, gate, gate, z)
		r.compute(multiply, gradient, gradient, gate)
	}},
	{"HardSigmoid", (*routine).hardSigmoid, func(r *routine, gradient, z vector) {
		r.keepInside(gradient, z, -3, 3)
		r.compute(multiply, gradient, gradient, constant(1.0/6))
	}},
	{"HardSwish", (*routine).hardSwish, func(r *routine, gradient, z vector) {
		slope, ramp := r.loaded(z), r.loaded(z)
		r.hardSigmoid(slope)
		r.keepInside(ramp, z, -3, 3)
		r.compute(multiplyAdd, slope, ramp, constant(1.0/6))
		r.compute(multiply, gradient, gradient, slope)
	}},
	{"GELU", (*routine).gelu, (*routine).geluChain},
}

// gemmActivations lists the activations that a matrix product can end in.
func gemmActivations() (fit []kernel.Activation) {
	for f := range kernel.Activations {
		if f.FitsGemm() {
			fit = append(fit, f)
		}
	}
	return fit
}

// limit bounds z on one side, in the order of operands that lets a NaN through.
func (r *routine) limit(op arithmetic, z vector, bound constant) {
	if r.mayLoseNaN && r.isAVX2() { // the other order saves a load
		r.compute(op, z, z, bound)
		return
	}
	r.scope(func() { r.compute(op, z, r.holding(bound), z) })
}

// gate is a new register with f(z), by which z is to be multiplied or divided. So z itself passes a NaN on.
func (r *routine) gate(z vector, f func(vector)) vector {
	gate := r.loaded(z)
	r.mayLoseNaN = true
	f(gate)
	r.mayLoseNaN = false
	return gate
}

func (r *routine) clamp(z vector, low, high constant) {
	r.limit(maximum, z, low)
	r.limit(minimum, z, high)
}

// keepInside zeroes value except where low < z < high.
func (r *routine) keepInside(value, z vector, low, high constant) {
	r.scope(func() {
		r.keepIf(value, value, r.loaded(low), less, z)
		r.keepIf(value, value, z, less, high)
	})
}

func (r *routine) oneMinus(z vector) vector {
	result := r.loaded(constant(1))
	r.compute(subtract, result, result, z)
	return result
}

func (r *routine) hardSigmoid(z vector) {
	r.compute(multiply, z, z, constant(1.0/6))
	r.compute(add, z, z, constant(0.5))
	r.clamp(z, 0, 1)
}

func (r *routine) hardSwish(z vector) { r.compute(multiply, z, z, r.gate(z, r.hardSigmoid)) }

func (r *routine) sigmoid(z vector) { r.logistic(z, 1) }

func (r *routine) tanh(z vector) {
	r.logistic(z, 2)
	r.compute(add, z, z, z)
	r.compute(subtract, z, z, constant(1))
}

func (r *routine) silu(z vector) {
	r.scope(func() {
		r.compute(divide, z, z, r.gate(z, func(divisor vector) { r.onePlusExp(divisor, -1) }))
	})
}

// logistic computes 1/(1 + exp(-steepness·z)).
func (r *routine) logistic(z vector, steepness float64) {
	r.onePlusExp(z, -steepness)
	r.scope(func() { r.compute(divide, z, r.holding(1), z) })
}

// onePlusExp computes 1 + exp(steepness·z).
func (r *routine) onePlusExp(z vector, steepness float64) {
	r.scope(func() {
		power, sum := r.exp(z, steepness)
		r.load(z, constant(1))
		r.compute(multiplyAdd, z, sum, power)
	})
}

// Fused optimiser steps over [N] weights. See kernel.Update.

package main

import "fmt"

func writeUpdates(f *file) string {
	return fmt.Sprintf("SGD: %s,\nAdam: %s,\n", f.routine("sgdF32", "Update", sgd), f.routine("adamF32", "Update", adam))
}

// arrays gives the address of the current vector in each of some fields.
func (r *routine) arrays(index scalar, fields ...string) map[string]address {
	at := map[string]address{}
	for _, field := range fields {
		at[field] = address{base: r.from(r.register(), r.field(field)), index: index}
	}
	return at
}

// storeMoment is the assembly of kernel.flush, and a store.
func (r *routine) storeMoment(at address, moment vector) {
	r.scope(func() {
		tiny := r.loaded(moment)
		r.keepInside(tiny, moment, -1e-30, 1e-30)
		r.compute(subtract, moment, moment, tiny)
		r.store(at, moment)
	})
}

func sgd(r *routine) {
	index := r.register()
	at := r.arrays(index, "Weights", "Gradients", "Moment1")
	rate, decay, beta, mix1, mix2 := r.splat("Rate"), r.splat("Decay"), r.splat("Beta1"), r.splat("Mix1"), r.splat("Mix2")
	r.eachVector(index, r.length("Weights"), func() {
		weight, step := r.loaded(at["Weights"]), r.loaded(at["Gradients"])
		r.compute(multiplyAdd, step, weight, decay)
		moment := r.loaded(step)
		r.compute(multiplyAdd, moment, beta, at["Moment1"])
		r.storeMoment(at["Moment1"], moment)
		r.compute(multiply, step, step, mix2)
		r.compute(multiplyAdd, step, moment, mix1)
		r.compute(multiply, step, step, rate)
		r.compute(subtract, weight, weight, step)
		r.store(at["Weights"], weight)
	})
}

func adam(r *routine) {
	index := r.register()
	at := r.arrays(index, "Weights", "Gradients", "Moment1", "Moment2")
	rate, decay, epsilon := r.splat("Rate"), r.splat("Decay"), r.splat("Epsilon")
	beta1, beta2, mix1, mix2 := r.splat("Beta1"), r.splat("Beta2"), r.splat("Mix1"), r.splat("Mix2")
	r.eachVector(index, r.length("Weights"), func() {
		weight, gradient, mean, square := r.loaded(at["Weights"]), r.loaded(at["Gradients"]), r.vector(), r.vector()
		r.compute(multiply, mean, gradient, mix1)
		r.compute(multiplyAdd, mean, beta1, at["Moment1"])
		r.storeMoment(at["Moment1"], mean)
		r.compute(multiply, square, gradient, mix2)
		r.compute(multiply, square, square, gradient)
		r.compute(multiplyAdd, square, beta2, at["Moment2"])
		r.storeMoment(at["Moment2"], square)
		r.squareRoot(square, square)
		r.compute(add, square, square, epsilon)
		r.compute(multiply, mean, mean, rate)
		r.compute(divide, mean, mean, square)
		r.compute(multiplyAdd, mean, weight, decay)
		r.compute(subtract, weight, weight, mean)
		r.store(at["Weights"], weight)
	})
}

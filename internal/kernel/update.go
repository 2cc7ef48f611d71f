// Fused optimiser steps: one pass over [N] weights, their gradients and their moments.

package kernel

import "math"

// Update holds the arguments of an optimiser's step over a whole number of vectors.
type Update struct {
	Weights, Gradients, Moment1, Moment2 []float32

	Rate, Decay  float32
	Beta1, Beta2 float32 // what each moment keeps of itself
	Mix1, Mix2   float32 // see SGD and Adam
	Epsilon      float32
}

// SGD computes, with g = Gradient + Decay·Weight:
//
//	Moment1 = Beta1·Moment1 + g;  Weight -= Rate·(Mix1·Moment1 + Mix2·g)
func (s *Set) SGD(u *Update) { s.routines.SGD(onStack(u)) }

// Adam computes, with g = Gradient:
//
//	Moment1 = Beta1·Moment1 + Mix1·g;  Moment2 = Beta2·Moment2 + Mix2·g²
//	Weight -= Decay·Weight + Rate·Moment1/(√Moment2 + Epsilon)
func (s *Set) Adam(u *Update) { s.routines.Adam(onStack(u)) }

// flush zeroes a moment that has all but died away, before it turns denormal and slows every step.
func flush(moment float32) float32 {
	if -1e-30 < moment && moment < 1e-30 {
		return 0
	}
	return moment
}

func sgdTwin(u *Update) {
	for i, weight := range u.Weights {
		g := u.Gradients[i] + u.Decay*weight
		u.Moment1[i] = flush(u.Beta1*u.Moment1[i] + g)
		u.Weights[i] -= u.Rate * (u.Mix1*u.Moment1[i] + u.Mix2*g)
	}
}

func adamTwin(u *Update) {
	for i, weight := range u.Weights {
		g := u.Gradients[i]
		u.Moment1[i] = flush(u.Beta1*u.Moment1[i] + u.Mix1*g)
		u.Moment2[i] = flush(u.Beta2*u.Moment2[i] + u.Mix2*g*g)
		u.Weights[i] -= u.Decay*weight + u.Rate*u.Moment1[i]/(float32(math.Sqrt(float64(u.Moment2[i])))+u.Epsilon)
	}
}

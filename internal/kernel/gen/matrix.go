// Multiplication by a constant matrix, unrolled: [m,n] x [n] vectors -> [m] vectors.

package main

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/kernel/winograd"
)

// multiplyByMatrix writes y = m x, calling get and put in order, and overwrites m. Points come in
// pairs ±p, so neighbouring rows or columns of m differ only in signs and share half their work.
func (r *routine) multiplyByMatrix(m winograd.Matrix, get, put func(v vector, i int)) {
	x := r.newVectors(len(m[0]))
	for j := range x {
		get(x[j], j)
	}
	even, odd, y := r.vector(), r.vector(), r.vector()
	for j := 1; j < len(x); j++ {
		if slices.ContainsFunc(m, func(row []float64) bool { return math.Abs(row[j-1]) != math.Abs(row[j]) }) {
			continue
		}
		r.compute(add, y, x[j-1], x[j])
		r.compute(subtract, x[j], x[j-1], x[j])
		x[j-1], y = y, x[j-1]
		for _, row := range m {
			row[j-1], row[j] = (row[j-1]+row[j])/2, (row[j-1]-row[j])/2
		}
		j++
	}
	for i := 0; i < len(m); i++ {
		if i+1 == len(m) || !slices.EqualFunc(m[i], m[i+1], func(a, b float64) bool { return math.Abs(a) == math.Abs(b) }) {
			put(r.combine(y, m[i], x), i)
			continue
		}
		same, opposite := make([]float64, len(x)), make([]float64, len(x))
		for j := range x {
			same[j], opposite[j] = (m[i][j]+m[i+1][j])/2, (m[i][j]-m[i+1][j])/2
		}
		a, b := r.combine(even, same, x), r.combine(odd, opposite, x)
		r.compute(add, y, a, b)
		put(y, i)
		i++
		r.compute(subtract, y, a, b)
		put(y, i)
	}
}

// combine computes Σ factors[j]·x[j] and returns where it is: in dst, or in x if nothing was to do.
func (r *routine) combine(dst vector, factors []float64, x []vector) vector {
	first, sum := slices.Index(factors, 1), dst
	if first >= 0 {
		sum = x[first]
	} else {
		first = slices.IndexFunc(factors, func(factor float64) bool { return factor != 0 })
		r.compute(multiply, dst, x[first], constant(factors[first]))
	}
	for j, factor := range factors {
		switch {
		case j == first || factor == 0:
			continue
		case factor == 1:
			r.compute(add, dst, sum, x[j])
		case factor == -1:
			r.compute(subtract, dst, sum, x[j])
		default:
			if sum != dst {
				r.load(dst, sum)
			}
			r.compute(multiplyAdd, dst, x[j], constant(factor))
		}
		sum = dst
	}
	return sum
}

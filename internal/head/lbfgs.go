package head

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// Minimise moves x to the minimum of a smooth convex function, by L-BFGS. It stops once the gradient is
// at most tolerance times as long as x. gradient overwrites slope with the gradient at a point.
//
// The line search needs only slopes, by Hager and Zhang's approximate Wolfe conditions. In float32 the
// function's values would be too coarse near the minimum.
func Minimise(x []float32, tolerance float32, gradient func(at, slope []float32) error) error {
	const mostSteps, mostTries, memory = 200, 12, 8
	slope, next, nextSlope := make([]float32, len(x)), make([]float32, len(x)), make([]float32, len(x))
	if err := gradient(x, slope); err != nil {
		return err
	}
	var history []curvature
	for range mostSteps {
		if length(slope) <= tolerance*length(x) {
			break
		}
		direction := descent(slope, history)
		first, step := dot(slope, direction), float32(1)
		for try := 0; ; try++ {
			copy(next, x)
			addScaled(next, step, direction)
			if err := gradient(next, nextSlope); err != nil {
				return err
			}
			last := dot(nextSlope, direction)
			if last <= -first/2 {
				break
			}
			if try == mostTries {
				return nil // Only rounding is left.
			}
			step *= max(first/(first-last), 0.1) // where the secant puts the minimum
		}
		pair := curvature{moved: direction, turned: slices.Clone(nextSlope)}
		blas32.Scal(step, vector(pair.moved))
		addScaled(pair.turned, -1, slope)
		if pair.product = dot(pair.moved, pair.turned); pair.product > 0 {
			history = append(history[max(len(history)+1-memory, 0):], pair)
		}
		copy(x, next)
		copy(slope, nextSlope)
	}
	return nil
}

// curvature is one step, how it changed the gradient, and the dot product of the two.
type curvature struct {
	moved, turned []float32
	product       float32
}

// descent is minus the slope times the inverse Hessian that the history suggests: the two-loop recursion.
func descent(slope []float32, history []curvature) []float32 {
	direction, shares := make([]float32, len(slope)), make([]float32, len(history))
	if len(history) == 0 {
		addScaled(direction, -1/length(slope), slope)
		return direction
	}
	addScaled(direction, -1, slope)
	for i, pair := range slices.Backward(history) {
		shares[i] = dot(pair.moved, direction) / pair.product
		addScaled(direction, -shares[i], pair.turned)
	}
	latest := history[len(history)-1]
	blas32.Scal(latest.product/dot(latest.turned, latest.turned), vector(direction))
	for i, pair := range history {
		addScaled(direction, shares[i]-dot(pair.turned, direction)/pair.product, pair.moved)
	}
	return direction
}

func vector(x []float32) blas32.Vector { return blas32.Vector{N: len(x), Inc: 1, Data: x} }

func dot(x, y []float32) float32 { return blas32.Dot(vector(x), vector(y)) }

func length(x []float32) float32 { return float32(math.Sqrt(float64(dot(x, x)))) }

func addScaled(to []float32, scale float32, x []float32) { blas32.Axpy(scale, vector(x), vector(to)) }

package onnx

import "math"

// The operators in this file run on constants too. PyTorch works out TensorFlow's padding with them.

// foldEach applies a function to each value, which keeps its type.
func foldEach(f func(float64) float64) handler {
	return func(c *call) (value, error) {
		k := c.constant(0)
		if err := c.spend(k.dims); err != nil {
			return nil, err
		}
		return &constant{dims: k.dims, integer: k.integer, floats: mapped(k.floats, f), ints: mapped(k.ints, f)}, nil
	}
}

func mapped[T number](values []T, f func(float64) float64) (results []T) {
	for _, value := range values {
		results = append(results, T(f(float64(value))))
	}
	return results
}

func foldClip(c *call) (value, error) {
	low, high := c.float("min", 1, -math.MaxFloat32), c.float("max", 2, math.MaxFloat32)
	return foldEach(func(x float64) float64 { return min(max(x, float64(low)), float64(high)) })(c)
}

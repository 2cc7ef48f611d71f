// What a transformer's graph computes from constants alone: a resampled position embedding, and the scale of attention.

package onnx

import (
	"errors"
	"math"
	"slices"
)

func init() {
	for name, fold := range map[string]handler{"MatMul": foldMatMul, "Sqrt": foldSqrt} {
		row := operators[name]
		row.fold = fold
		operators[name] = row
	}
}

// foldMatMul multiplies one matrix by each of some others.
func foldMatMul(c *call) (value, error) {
	a, b := c.constant(0), c.constant(1)
	inner := len(b.dims) - 2
	if len(a.dims) != 2 || inner < 0 || a.dims[1] != b.dims[inner] || a.len() == 0 || b.len() == 0 {
		return nil, errors.New("of constants, it must multiply one matrix by others that fit it")
	}
	rows, depth, width := a.dims[0], a.dims[1], b.dims[inner+1]
	dims := slices.Concat(b.dims[:inner], []int{rows, width})
	const productsForAValue = 64 // They take about as long.
	if err := c.spend([]int{product(dims), 1 + depth/productsForAValue}); err != nil {
		return nil, err
	}
	left, right, out := a.asFloats(), b.asFloats(), &constant{dims: dims, floats: make([]float32, product(dims))}
	for row := range len(out.floats) / width {
		for k, factor := range left[row%rows*depth:][:depth] {
			for j, x := range right[(row/rows*depth+k)*width:][:width] {
				out.floats[row*width+j] += factor * x
			}
		}
	}
	return out, nil
}

func foldSqrt(c *call) (value, error) {
	k := c.constant(0)
	if err := c.spend(k.dims); err != nil {
		return nil, err
	}
	roots := &constant{dims: k.dims}
	for _, x := range k.asFloats() {
		roots.floats = append(roots.floats, float32(math.Sqrt(float64(x))))
	}
	return roots, nil
}

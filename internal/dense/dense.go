// Package dense converts between Gorgonia's tensors and plain slices.
package dense

import (
	"errors"
	"fmt"

	"gorgonia.org/tensor"
)

// Wrap makes a tensor that shares the memory of values.
func Wrap(dims []int, values []float32) *tensor.Dense {
	return tensor.New(tensor.WithShape(dims...), tensor.WithBacking(values))
}

// Values gives a float32 tensor's values in row-major order. They are the tensor's own memory
// unless it is sliced or transposed.
func Values(t *tensor.Dense) ([]float32, error) {
	if t == nil {
		return nil, errors.New("the tensor is nil")
	}
	if t.Dtype() != tensor.Float32 {
		return nil, fmt.Errorf("the tensor holds %v, where float32 is needed", t.Dtype())
	}
	stored := t.Float32s()
	if !t.IsMaterializable() && t.DataOrder().IsRowMajor() {
		return stored, nil
	}
	values := make([]float32, 0, t.Shape().TotalSize())
	iterator := t.Iterator()
	for i, err := iterator.Start(); err == nil; i, err = iterator.Next() {
		values = append(values, stored[i])
	}
	return values, nil
}

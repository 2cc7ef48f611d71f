package onnx

import (
	"fmt"
	"math"
	"slices"
)

// constant is a tensor that does not depend on the image: weights, or a piece of shape arithmetic.
// It is never changed once made.
type constant struct {
	dims    []int
	integer bool // The values are in ints; booleans are 0 and 1.
	floats  []float32
	ints    []int64
}

func intsConstant(values []int) *constant {
	return &constant{dims: []int{len(values)}, integer: true, ints: convert[int64](values)}
}

func (k *constant) len() int { return len(k.floats) + len(k.ints) }

func (k *constant) asFloats() []float32 {
	if k.integer {
		return convert[float32](k.ints)
	}
	return k.floats
}

func (k *constant) asInts() []int64 {
	if k.integer {
		return k.ints
	}
	return convert[int64](k.floats)
}

func (k *constant) reshaped(dims []int) *constant {
	same := *k
	same.dims = dims
	return &same
}

type number interface {
	int | int32 | int64 | uint8 | uint16 | float32 | float64
}

func convert[To, From number](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}

// product multiplies sizes. Where one is negative or the result is absurd, it gives a number that
// passes no limit.
func product(dims []int) int {
	const absurd = math.MaxInt >> 11
	size := 1.0
	for _, dim := range dims {
		if size *= float64(max(dim, 1)); dim < 0 || size > absurd {
			return absurd
		}
	}
	if slices.Contains(dims, 0) {
		return 0
	}
	return int(size)
}

// clamped narrows a file's integers, so that sums and products of two cannot overflow. Exporters
// write larger ones only to mean "to the end".
func clamped(values []int64) []int {
	narrow := make([]int, len(values))
	for i, value := range values {
		narrow[i] = int(min(max(value, -math.MaxInt32), math.MaxInt32))
	}
	return narrow
}

// rearranged makes a tensor of the given shape, each of whose values is the one of k that source
// names by its offset.
func (k *constant) rearranged(dims []int, source func(index []int) int) *constant {
	out := &constant{dims: dims, integer: k.integer}
	index := make([]int, len(dims))
	for range product(dims) {
		if k.integer {
			out.ints = append(out.ints, k.ints[source(index)])
		} else {
			out.floats = append(out.floats, k.floats[source(index)])
		}
		for axis := len(dims) - 1; axis >= 0; axis-- {
			if index[axis]++; index[axis] < dims[axis] {
				break
			}
			index[axis] = 0
		}
	}
	return out
}

// strided is rearranged for sources that move by a fixed step along each axis.
func (k *constant) strided(dims []int, first int, steps []int) *constant {
	return k.rearranged(dims, func(index []int) int {
		offset := first
		for axis, i := range index {
			offset += i * steps[axis]
		}
		return offset
	})
}

func (k *constant) strides() []int {
	strides := make([]int, len(k.dims))
	for axis := range strides {
		strides[axis] = product(k.dims[axis+1:])
	}
	return strides
}

func (k *constant) transposed(order ...int) *constant {
	return k.strided(pick(k.dims, order), 0, pick(k.strides(), order))
}

// broadcastTo broadcasts k to a shape that broadcast has allowed.
func (k *constant) broadcastTo(dims []int) *constant {
	steps := make([]int, len(dims))
	for axis, stride := range k.strides() {
		if k.dims[axis] != 1 {
			steps[len(dims)-len(k.dims)+axis] = stride
		}
	}
	return k.strided(dims, 0, steps)
}

// broadcast gives the shape of an element-wise result, by NumPy's rule.
func broadcast(a, b []int) ([]int, error) {
	if len(a) < len(b) {
		a, b = b, a
	}
	dims := slices.Clone(a)
	for i, size := range b {
		switch axis := len(a) - len(b) + i; {
		case dims[axis] == 1:
			dims[axis] = size
		case size != 1 && size != dims[axis]:
			return nil, fmt.Errorf("shapes %v and %v do not go together", a, b)
		}
	}
	return dims, nil
}

// pick lists the values at the given indices.
func pick[T any](values []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = values[index]
	}
	return picked
}

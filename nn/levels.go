package nn

import (
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/safetensors"
)

const (
	topLevel = 127
	// scaleSuffix, after an int8 weight's name, names the size of one level for each of its rows.
	scaleSuffix = "_scale"
)

// toLevels rounds each row of a weight to whole multiples of a scale of its own. The scales have
// 16 significant bits, so that those multiples are exact and rounding them again changes nothing.
func toLevels(weight safetensors.Tensor) (levels, scales safetensors.Tensor) {
	const asGoodAsZero = 1e-30
	levels = safetensors.Tensor{Dims: weight.Dims, Data: make([]float32, len(weight.Data)), Int8: true}
	scales = safetensors.Tensor{Dims: weight.Dims[:1], Data: make([]float32, weight.Dims[0])}
	width := len(weight.Data) / len(scales.Data)
	for row := range scales.Data {
		values, rounded := weight.Data[row*width:][:width], levels.Data[row*width:][:width]
		scale := float32(1)
		if largest := largestMagnitude(values); largest > asGoodAsZero {
			scale = math.Float32frombits(math.Float32bits(largest/topLevel) &^ 0xff)
		}
		for i, value := range values {
			level := float64(value / scale)
			rounded[i] = float32(int8(level + math.Copysign(0.5, level)))
		}
		scales.Data[row] = scale
	}
	return levels, scales
}

// fromLevels is the inverse of toLevels. It works in place.
func fromLevels(levels, scales safetensors.Tensor) safetensors.Tensor {
	width := len(levels.Data) / len(scales.Data)
	for row, scale := range scales.Data {
		for i := row * width; i < (row+1)*width; i++ {
			levels.Data[i] *= scale
		}
	}
	return safetensors.Tensor{Dims: levels.Dims, Data: levels.Data}
}

// storedTensors is the content of weights.safetensors.
func (m *Model) storedTensors() map[string]safetensors.Tensor {
	tensors := m.tensors()
	for layer := range m.ranges {
		name := layer + ".weight"
		tensors[name], tensors[name+scaleSuffix] = toLevels(tensors[name])
	}
	return tensors
}

// dequantize replaces each int8 tensor and its scales with the weights that they stand for.
func dequantize(tensors map[string]safetensors.Tensor) error {
	for name, levels := range tensors {
		if !levels.Int8 {
			continue
		}
		scales := tensors[name+scaleSuffix]
		if len(levels.Dims) == 0 || scales.Int8 || !slices.Equal(scales.Dims, levels.Dims[:1]) {
			return fmt.Errorf("%q is in int8, but %q does not hold a scale for each of its rows", name, name+scaleSuffix)
		}
		tensors[name] = fromLevels(levels, scales)
		delete(tensors, name+scaleSuffix)
	}
	return nil
}

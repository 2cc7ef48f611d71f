package graph

import (
	"math"
	"slices"
)

// FoldNorm gives the frozen weight and bias of one convolution that computes another and a batch norm
// with fixed statistics. bias and norm may be nil.
func FoldNorm(weight, bias *Param, norm *BatchNorm) (foldedWeight, foldedBias *Param) {
	weights, biases := slices.Clone(weight.Data), make([]float32, weight.Dims[0])
	if bias != nil {
		copy(biases, bias.Data)
	}
	size := len(weights) / len(biases)
	for c := 0; c < len(biases) && norm != nil; c++ {
		scale := norm.Scale.Data[c] / float32(math.Sqrt(float64(norm.Variance.Data[c]+norm.Epsilon)))
		biases[c] = (biases[c]-norm.Mean.Data[c])*scale + norm.Shift.Data[c]
		for i := c * size; i < (c+1)*size; i++ {
			weights[i] *= scale
		}
	}
	return &Param{weight.Name, weight.Dims, weights, true}, &Param{Dims: weight.Dims[:1], Data: biases, Frozen: true}
}

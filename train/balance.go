package train

import "math"

// classWeights gives each class its count to the power of -balance, scaled so that the mean over
// the images is 1. It is nil where that would change next to nothing.
func classWeights(counts []int, balance float64) []float32 {
	const most, negligible = 10, 0.1 // A heavier image would jolt the weights whenever it came up.
	unscaled := func(count int) float64 { return math.Pow(float64(max(count, 1)), -balance) }
	var images, total float64
	for _, count := range counts {
		images += float64(count)
		total += unscaled(count) * float64(count)
	}
	weights, matters := make([]float32, len(counts)), false
	for class, count := range counts {
		weight := min(unscaled(count)*images/total, most)
		weights[class] = float32(weight)
		matters = matters || count > 0 && math.Abs(weight-1) > negligible
	}
	if !matters {
		return nil
	}
	return weights
}

// balancedLoss scales each image's gradient by its class's weight. The loss that it reports stays
// the plain mean, which can be compared with the held-out images'.
type balancedLoss struct {
	base    Loss
	weights []float32
}

func (b balancedLoss) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	loss, err := b.base.Loss(logits, labels, gradient)
	for i := range gradient {
		gradient[i] *= b.weights[labels[i/len(b.weights)]]
	}
	return loss, err
}

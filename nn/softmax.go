package nn

import (
	"cmp"
	"math"
	"slices"
)

// Softmax fills probabilities from as many logits, at a [Model.Temperature]. It reports whether the
// logits were numbers; if not, every class is as likely as any other.
func Softmax(probabilities, logits []float32, temperature float32) (finite bool) {
	largest, divisor := float64(slices.Max(logits)), float64(cmp.Or(temperature, 1))
	finite = !math.IsNaN(largest) && !math.IsInf(largest, 0)
	var sum float64
	for i, logit := range logits {
		weight := 1.0
		if finite {
			weight = math.Exp((float64(logit) - largest) / divisor)
		}
		probabilities[i] = float32(weight)
		sum += weight
	}
	for i := range logits {
		probabilities[i] = float32(float64(probabilities[i]) / sum)
	}
	return finite
}

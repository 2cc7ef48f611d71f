package train

import (
	"math"
	"slices"
)

// Loss says how wrong a batch of predictions is. The loop calls it from one goroutine at a time.
type Loss interface {
	// Loss returns the batch's mean loss, and overwrites gradient with the derivative of that mean
	// by each logit. Both logits and gradient are [len(labels), classes].
	Loss(logits []float32, labels []int, gradient []float32) (float64, error)
}

// crossEntropy is softmax with cross-entropy, as PyTorch's cross_entropy with label_smoothing.
type crossEntropy struct{ smoothing float64 }

func (c crossEntropy) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	classes := len(logits) / len(labels)
	perImage := 1 / float64(len(labels))
	spread := c.smoothing / float64(classes) // Every class's share of the target.
	var total float64
	for i, label := range labels {
		row, slope := logits[i*classes:][:classes], gradient[i*classes:][:classes]
		top := slices.Max(row)
		var exponentials, shifted float64
		for k, logit := range row {
			slope[k] = float32(math.Exp(float64(max(logit-top, negligibleLogit))))
			exponentials += float64(slope[k])
			shifted += float64(logit - top)
		}
		total += math.Log(exponentials) - (1-c.smoothing)*float64(row[label]-top) - spread*shifted
		scale, target := float32(perImage/exponentials), float32(perImage*spread)
		for k := range slope {
			slope[k] = slope[k]*scale - target
		}
		slope[label] -= float32(perImage * (1 - c.smoothing))
	}
	return total * perImage, nil
}

// negligibleLogit is a floor that keeps subnormal numbers, which are slow, out of the gradients.
const negligibleLogit = -40

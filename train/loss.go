package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/custom"
)

// Loss says how wrong a batch of predictions is. The loop calls it from one goroutine at a time.
type Loss interface {
	// Loss returns the batch's mean loss, and overwrites gradient with the derivative of that mean
	// by each logit. Both logits and gradient are [len(labels), classes].
	Loss(logits []float32, labels []int, gradient []float32) (float64, error)
}

// objective is a [Loss] on targets of any kind.
type objective func(logits []float32, want targets, gradient []float32) (float64, error)

func objectiveOf(loss Loss) objective {
	return func(logits []float32, want targets, gradient []float32) (float64, error) {
		return loss.Loss(logits, want.classes, gradient)
	}
}

// logLoss is the usual objective for each kind of output. Held-out images are scored by it, unsmoothed.
var logLoss = map[nn.OutputKind]func(smoothing float64) objective{
	nn.OneClass:   func(smoothing float64) objective { return objectiveOf(crossEntropy{smoothing}) },
	nn.MultiLabel: binaryCrossEntropy,
}

// objective is what the settings have a model's training minimise.
func (s *settings) objective(kind nn.OutputKind) objective {
	chosen := logLoss[kind](s.smoothing)
	if s.loss != nil {
		chosen = objectiveOf(s.loss)
	} else if s.lossName == "focal" {
		chosen = objectiveOf(custom.Focal(2))
	}
	if s.classWeights != nil {
		return chosen.weighted(s.classWeights)
	}
	return chosen
}

// weighted scales each image's gradient by its class's weight. The loss that it reports stays the
// plain mean, which can be compared with the held-out images'.
func (o objective) weighted(classWeights []float32) objective {
	return func(logits []float32, want targets, gradient []float32) (float64, error) {
		loss, err := o(logits, want, gradient)
		for i := range want.len() {
			blas32.Implementation().Sscal(len(classWeights), want.weight(i, classWeights), gradient[i*len(classWeights):], 1)
		}
		return loss, err
	}
}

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

// binaryCrossEntropy is a sigmoid with cross-entropy for each label, as PyTorch's binary_cross_entropy_with_logits,
// but summed over the labels: its gradients are then as large as a softmax's, and the same rates suit both.
func binaryCrossEntropy(smoothing float64) objective {
	return func(logits []float32, want targets, gradient []float32) (total float64, _ error) {
		classes, perImage := len(logits)/want.len(), 1/float64(want.len())
		for i := range want.len() {
			row, slope := logits[i*classes:][:classes], gradient[i*classes:][:classes]
			for k, logit := range row { // as though no label were present
				z := float64(logit)
				odds := math.Exp(max(-math.Abs(z), negligibleLogit)) // of the less likely side
				probability := 1 / (1 + odds)
				if z < 0 {
					probability *= odds
				}
				total += max(z, 0) + math.Log1p(odds) - smoothing/2*z
				slope[k] = float32(perImage * (probability - smoothing/2))
			}
			for _, label := range want.of(i) {
				total -= (1 - smoothing) * float64(row[label])
				slope[label] -= float32(perImage * (1 - smoothing))
			}
		}
		return total * perImage, nil
	}
}

// negligibleLogit is a floor that keeps subnormal numbers, which are slow, out of the gradients.
const negligibleLogit = -40

package nn

import (
	"cmp"
	"math"
	"slices"
)

// OutputKind says what a model's logits mean. Training, evaluation and prediction all ask it, and
// read logits in no other way.
type OutputKind string

const (
	// OneClass is for images that each show one class: the probabilities are a softmax, and sum to 1.
	OneClass OutputKind = "one-class"
	// MultiLabel is for images that show any number of the classes: each probability is the sigmoid of its own logit.
	MultiLabel OutputKind = "multi-label"
)

// OutputKind is that of the model.
func (m *Model) OutputKind() OutputKind {
	if m.MultiLabel {
		return MultiLabel
	}
	return OneClass
}

// Probabilities fills probabilities from one image's logits, at a [Model.Temperature]. It reports
// whether the logits were numbers; if not, every class is as likely as any other.
func (kind OutputKind) Probabilities(probabilities, logits []float32, temperature float32) (finite bool) {
	largest, divisor := float64(slices.Max(logits)), float64(cmp.Or(temperature, 1))
	finite = !math.IsNaN(largest) && !math.IsInf(largest, 0)
	if kind == MultiLabel && finite {
		for i, logit := range logits {
			probabilities[i] = float32(1 / (1 + math.Exp(-float64(logit)/divisor)))
		}
		return true
	}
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

// Answer is the class that one image's logits make the likeliest. A tie goes to the earlier class.
func (OutputKind) Answer(logits []float32) (class int) {
	for i, logit := range logits {
		if logit > logits[class] {
			class = i
		}
	}
	return class
}

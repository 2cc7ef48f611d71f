package infer

import (
	"errors"
	"slices"
	"sort"

	"github.com/cnn/cnn/nn"
)

// Unknown is the label of a prediction that abstains; see [MinConfidence].
const Unknown = "unknown"

// NoLabel stands for empty [Prediction.Labels] where a name is needed, as in counts.
const NoLabel = "(none)"

// Prediction is what a model makes of one image.
type Prediction struct {
	Label      string  `json:"label"`
	Confidence float32 `json:"confidence"`          // the probability of Top[0]
	Abstained  bool    `json:"abstained,omitempty"` // Label is Unknown
	// Novelty is how far the image lies from those that the model was trained on, and above 1 it is
	// Unfamiliar. It is 0 from a model that cannot tell.
	Novelty    float32 `json:"novelty,omitempty"`
	Unfamiliar bool    `json:"unfamiliar,omitempty"`
	Top        []Class `json:"top"` // the model's answer, even if it abstains, and then the likeliest other classes
	// Labels is nil unless the model is multi-label. It has every label that reaches its threshold, the likeliest
	// first, and may be empty. Confidences has their probabilities. Label is the likeliest even if it falls short.
	Labels      []string  `json:"labels,omitzero"`
	Confidences []float32 `json:"confidences,omitzero"`
	// Probabilities follows the model's labels. It sums to 1 unless the model is multi-label.
	Probabilities []float32 `json:"-"`
}

// Class is a label and its probability.
type Class struct {
	Label       string  `json:"label"`
	Probability float32 `json:"probability"`
}

// interpret takes the logits, followed by what novelty is scored on. It turns them into probabilities at the model's temperature,
// and ranks the classes. Ties go to the earlier label.
func (p *Predictor) interpret(outputs []float32) Result {
	logits := outputs[:len(p.model.Labels)]
	probabilities := make([]float32, len(logits))
	if !p.model.OutputKind().Probabilities(probabilities, logits, p.model.Temperature) {
		return Result{Err: ImageError{errors.New("the network's output for this image is not finite")}}
	}
	top := make([]Class, 0, p.top+1)
	for i, probability := range probabilities {
		if len(top) < p.top || probability > top[p.top-1].Probability {
			rank := sort.Search(len(top), func(j int) bool { return top[j].Probability < probability })
			top = slices.Insert(top, rank, Class{p.model.Labels[i], probability})
			top = top[:min(len(top), p.top)]
		}
	}
	if len(p.model.Recall) > 0 {
		answer := p.model.Answer(probabilities)
		top = withFirst(top, Class{p.model.Labels[answer], probabilities[answer]})
	}
	prediction := Prediction{Label: top[0].Label, Confidence: top[0].Probability, Top: top, Probabilities: probabilities}
	if p.model.Novelty != nil {
		prediction.Novelty = p.novelty(outputs)
		prediction.Unfamiliar = prediction.Novelty > 1
	}
	confidence := prediction.Confidence
	if p.model.MultiLabel {
		prediction.addLabels(p.model)
		confidence = p.model.AnswerProbability(probabilities) // It may be sure that an image has no label.
	}
	prediction.abstainUnder(p.minConfidence, confidence)
	return Result{Prediction: prediction}
}

// withFirst puts a class at the head of a list, which keeps its length.
func withFirst(top []Class, first Class) []Class {
	length := len(top)
	return slices.Insert(slices.DeleteFunc(top, func(c Class) bool { return c == first }), 0, first)[:length]
}

func (p *Prediction) addLabels(model *nn.Model) {
	p.Labels, p.Confidences = []string{}, []float32{}
	for _, label := range model.PassingLabels(p.Probabilities) {
		p.Labels, p.Confidences = append(p.Labels, model.Labels[label]), append(p.Confidences, p.Probabilities[label])
	}
}

// abstainUnder applies a [MinConfidence]. Confidence means nothing for an unfamiliar image, however high it is.
func (p *Prediction) abstainUnder(least, confidence float32) {
	if confidence < least || p.Unfamiliar && least > 0 {
		p.Label, p.Abstained = Unknown, true
	}
}

// UnfamiliarIfKnown is nil from a model that cannot tell, so that JSON need not say false for it.
func (p *Prediction) UnfamiliarIfKnown() *bool {
	if p.Novelty == 0 {
		return nil
	}
	return &p.Unfamiliar
}

// Result is the prediction for one of many images, or the reason that it has none.
type Result struct {
	Prediction
	Err error
}

// ImageError says that one image cannot be classified, and never will be. Any other error from a
// predictor is the context's or the model's.
type ImageError struct{ Err error }

func (e ImageError) Error() string { return e.Err.Error() }

func (e ImageError) Unwrap() error { return e.Err }

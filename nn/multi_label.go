package nn

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// DefaultThreshold is that of every label of a model with no [Model.LabelThresholds].
const DefaultThreshold = 0.5

// LabelThreshold is the least probability at which a multi-label model gives a label.
func (m *Model) LabelThreshold(label int) float32 {
	if m.LabelThresholds == nil {
		return DefaultThreshold
	}
	return m.LabelThresholds[label]
}

// PassingLabels lists the labels whose probabilities reach their thresholds, the likeliest first. It is never nil.
func (m *Model) PassingLabels(probabilities []float32) []int {
	labels := []int{}
	for label, probability := range probabilities {
		if probability >= m.LabelThreshold(label) {
			labels = append(labels, label)
		}
	}
	slices.SortStableFunc(labels, func(a, b int) int { return cmp.Compare(probabilities[b], probabilities[a]) })
	return labels
}

// AnswerProbability is the chance that [Model.PassingLabels] is right in every label, were they independent.
func (m *Model) AnswerProbability(probabilities []float32) float32 {
	product := 1.0
	for label, probability := range probabilities {
		if probability < m.LabelThreshold(label) {
			probability = 1 - probability
		}
		product *= float64(probability)
	}
	return float32(product)
}

// CheckOneClass refuses a multi-label model on behalf of a task that would misread it.
func (m *Model) CheckOneClass(task string) error {
	if m != nil && m.MultiLabel {
		return fmt.Errorf("%s takes one class for each image, and this model is multi-label", task)
	}
	return nil
}

func (m *Model) checkLabelThresholds() error {
	switch {
	case m.LabelThresholds == nil:
	case !m.MultiLabel:
		return errors.New("the model has a threshold for each label, but is not multi-label")
	case len(m.LabelThresholds) != len(m.Labels):
		return fmt.Errorf("the model has %d labels, but %d thresholds", len(m.Labels), len(m.LabelThresholds))
	}
	for label, threshold := range m.LabelThresholds {
		if !(threshold > 0 && threshold <= 1) {
			return fmt.Errorf("the threshold of %q is %g; it must be above 0 and at most 1", m.Labels[label], threshold)
		}
	}
	return nil
}

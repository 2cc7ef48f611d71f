package nn

import (
	"fmt"
	"slices"
)

// RecallThreshold has a model answer a class whenever its probability reaches Threshold, even if another is likelier.
type RecallThreshold struct {
	Class     string  `json:"class"`
	Target    float64 `json:"target"` // the share of the class's images that it was set to catch
	Threshold float32 `json:"threshold"`
}

// Answer is the class that the model gives for an image's probabilities: the likeliest of those that
// reach their [Model.Recall] thresholds, or else of all. A tie goes to the earlier class.
func (m *Model) Answer(probabilities []float32) int {
	answer := -1
	for _, each := range m.Recall {
		class := slices.Index(m.Labels, each.Class)
		if p := probabilities[class]; p >= each.Threshold && (answer < 0 || p > probabilities[answer] || p == probabilities[answer] && class < answer) {
			answer = class
		}
	}
	if answer < 0 {
		return m.OutputKind().Answer(probabilities)
	}
	return answer
}

func (m *Model) checkRecall() error {
	for _, each := range m.Recall {
		switch {
		case m.MultiLabel:
			return fmt.Errorf("a multi-label model has the recall threshold of %q among those of its labels, and no other", each.Class)
		case !slices.Contains(m.Labels, each.Class):
			return fmt.Errorf("the model has a recall threshold for %q, which is none of its classes", each.Class)
		case !(each.Threshold > 0 && each.Threshold <= 1):
			return fmt.Errorf("the recall threshold of %q is %g; it must be above 0 and at most 1", each.Class, each.Threshold)
		}
	}
	return nil
}

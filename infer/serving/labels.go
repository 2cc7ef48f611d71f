package serving

import (
	"iter"

	"github.com/cnn/cnn/infer"
)

// HasNoLabel reports whether a multi-label model finds none of its labels, and does not abstain.
func (a *Answer) HasNoLabel() bool { return a.Labels != nil && len(a.Labels) == 0 && !a.Abstained }

// Verdicts yields what an answer is routed and counted as: each of its Labels or [infer.NoLabel] if the
// model is multi-label, and else its Label. An abstention is only that.
func (a *Answer) Verdicts() iter.Seq[string] {
	return func(yield func(string) bool) {
		switch {
		case a.HasNoLabel():
			yield(infer.NoLabel)
		case a.Labels == nil || a.Abstained:
			yield(a.Label)
		default:
			for _, label := range a.Labels {
				if !yield(label) {
					return
				}
			}
		}
	}
}

func (a *Answer) appendLabels(b []byte) []byte {
	if a.Labels == nil {
		return b
	}
	b = append(b, `,"labels":[`...)
	for i, label := range a.Labels {
		b = appendText(b, separator(i), label)
	}
	b = append(b, `],"confidences":[`...)
	for i, confidence := range a.Confidences {
		b = appendNumber(b, separator(i), confidence)
	}
	return append(b, ']')
}

// separator comes before item i of a JSON list.
func separator(i int) string {
	if i == 0 {
		return ""
	}
	return ","
}

package nn

import (
	"cmp"
	"math"
	"slices"
)

// A multi-label model decides on each label by itself, so its int8 copy is checked label by label.

// labelLead is how far a label's logit is above that of its threshold.
func (m *Model) labelLead(logits []float32, label int) float32 {
	threshold := min(float64(m.LabelThreshold(label)), 1-1e-7)
	return logits[label] - cmp.Or(m.Temperature, 1)*float32(math.Log(threshold/(1-threshold)))
}

// labelAnswer takes the label that is nearest its threshold as the image's class, since noise would tip that first.
func (m *Model) labelAnswer(logits, probabilities []float32) answer {
	closest := answer{lead: float32(math.Inf(1)), probabilities: slices.Clone(probabilities)}
	for label := range logits {
		if lead := m.labelLead(logits, label); max(lead, -lead) < closest.lead {
			closest.class, closest.lead = label, max(lead, -lead)
		}
	}
	return closest
}

// addLabels compares one image's labels with those that the source gave it. It gives the lead of the old
// answer's closest call, which is negative if that has tipped.
func (c comparison) addLabels(m *Model, old answer, logits, probabilities []float32) (lead float32, same bool) {
	same = true
	for label, was := range old.probabilities {
		threshold, now := m.LabelThreshold(label), probabilities[label]
		if same = same && (was >= threshold) == (now >= threshold); was >= threshold {
			room := max(1-threshold, 1e-7) // Margins run up to 1, as those between classes do.
			c[label].add((was-threshold)/room, (now-threshold)/room, now < threshold)
		}
	}
	if lead = m.labelLead(logits, old.class); old.probabilities[old.class] < m.LabelThreshold(old.class) {
		lead = -lead
	}
	return lead, same
}

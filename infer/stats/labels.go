package stats

import "github.com/cnn/cnn/infer"

// membership is a group in which a prediction counts, and its confidence there.
type membership struct {
	group      string
	confidence float64
}

// labelSet is the part of a prediction that tells what a multi-label model found.
type labelSet struct {
	Labels      []string
	Confidences []float64
	Abstained   bool
}

// memberships has each label with its own confidence. With no label it is the chance that the likeliest is absent.
func (s labelSet) memberships(likeliest float64) (groups []membership, ok bool) {
	if len(s.Labels) != len(s.Confidences) {
		return nil, false
	}
	if len(s.Labels) == 0 {
		return []membership{{infer.NoLabel, 1 - likeliest}}, true
	}
	for i, confidence := range s.Confidences {
		if confidence < 0 || confidence > 1 {
			return nil, false
		}
		groups = append(groups, membership{s.Labels[i], confidence})
	}
	return groups, true
}

// addToEach reports false if the observation is too late, which depends only on its time.
func (t *tracker) addToEach(groups []membership, o observation) (inTime bool) {
	for _, each := range groups {
		o.confidence = each.confidence
		inTime = t.add(shortened(each.group), o)
	}
	return inTime
}

package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/nn"
)

// A recall threshold is a tolerance limit: the k-th lowest probability among the class's n images. Whatever
// their distribution, it misses more than a share p of new images only if fewer than k of the n fell in that share.

// recallConfidence is the chance that a threshold meets its target. The mean recall is then well over the target.
const recallConfidence = 0.75

// RecallCost says what a threshold does to images that the model did not learn from. Before is without it.
type RecallCost struct {
	nn.RecallThreshold
	Images            int `json:"images"` // of the class
	Caught            int `json:"caught"`
	CaughtBefore      int `json:"caught_before"`
	Others            int `json:"other_images"`
	FalseAlarms       int `json:"false_alarms"`
	FalseAlarmsBefore int `json:"false_alarms_before"`
	ImagesNeeded      int `json:"images_needed"` // with fewer Images, the threshold may well miss its target
}

// setThresholds gives the model one for each target.
func (s *settings) setThresholds(model *nn.Model, sample labelSample) (costs []RecallCost) {
	probabilities := slices.Collect(slices.Chunk(sample.probabilities(model.OutputKind(), model.Temperature), len(model.Labels)))
	for _, target := range s.recall {
		label := model.Labels[classname.Index(model.Labels, target.class)]
		model.Recall = slices.DeleteFunc(model.Recall, func(old nn.RecallThreshold) bool { return old.Class == label })
	}
	for _, target := range s.recall {
		class := classname.Index(model.Labels, target.class)
		cost := RecallCost{
			RecallThreshold: nn.RecallThreshold{Class: model.Labels[class], Target: target.share},
			ImagesNeeded:    int(math.Ceil(math.Log(1-recallConfidence) / math.Log(target.share))),
		}
		var missed []float32
		for i, p := range probabilities {
			if !slices.Contains(sample.labels[i], class) {
				continue
			}
			if cost.Images++; !gives(model, p, class) {
				missed = append(missed, p[class])
			}
		}
		if cost.Images == 0 {
			s.hooks.notef("No threshold is set for %q: no image of it was left out of training.", cost.Class)
			continue
		}
		// A threshold only ever adds to the class, so the model's own limit is the highest.
		cost.Threshold = min(toleranceLimit(missed, cost.Images, target.share), model.LabelThreshold(class))
		if model.MultiLabel && cost.Threshold == model.LabelThreshold(class) {
			s.hooks.notef("%q catches enough at the threshold that it has, which is never raised; if an earlier target set that, start from the model before it.", cost.Class)
		}
		if cost.Images == len(probabilities) {
			s.hooks.notef("False alarms for %q were not measured: there is no image of anything else.", cost.Class)
		}
		cost.CaughtBefore, cost.FalseAlarmsBefore = countGiven(model, probabilities, sample.labels, class)
		cost.Others = len(probabilities) - cost.Images
		costs = append(costs, cost)
	}
	for _, cost := range costs {
		storeThreshold(model, cost.RecallThreshold)
	}
	for i, cost := range costs {
		costs[i].Caught, costs[i].FalseAlarms = countGiven(model, probabilities, sample.labels, slices.Index(model.Labels, cost.Class))
	}
	return costs
}

// toleranceLimit takes the probabilities of those among so many images that the model misses without a threshold.
//
// The limit lies just above the image that sets it, which counts as missed. So each image is caught if it would be
// by the limit of the others, and a score on these same images does not flatter.
func toleranceLimit(missed []float32, images int, share float64) float32 {
	const nudge, least = 1e-3, 1e-30
	rank, inTail := 1, distuv.Binomial{N: float64(images), P: 1 - share}
	for inTail.Survival(float64(rank)) >= recallConfidence {
		rank++
	}
	if rank > len(missed) {
		return 1
	}
	slices.Sort(missed)
	limit := missed[rank-1] * (1 + nudge)
	if rank < len(missed) && missed[rank] <= limit { // Others tie with it, and must not be lost too.
		limit = missed[rank-1] * (1 - nudge)
	}
	return max(limit, least)
}

func storeThreshold(model *nn.Model, threshold nn.RecallThreshold) {
	if !model.MultiLabel {
		model.Recall = append(model.Recall, threshold)
		return
	}
	if model.LabelThresholds == nil {
		model.LabelThresholds = slices.Repeat([]float32{nn.DefaultThreshold}, len(model.Labels))
	}
	model.LabelThresholds[slices.Index(model.Labels, threshold.Class)] = threshold.Threshold
}

// gives reports whether the model answers an image with a class.
func gives(model *nn.Model, probabilities []float32, class int) bool {
	if model.MultiLabel {
		return probabilities[class] >= model.LabelThreshold(class)
	}
	return model.Answer(probabilities) == class
}

func countGiven(model *nn.Model, probabilities [][]float32, labels [][]int, class int) (rightly, wrongly int) {
	for i, p := range probabilities {
		switch {
		case !gives(model, p, class):
		case slices.Contains(labels[i], class):
			rightly++
		default:
			wrongly++
		}
	}
	return rightly, wrongly
}

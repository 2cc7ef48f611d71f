package train

import (
	"errors"
	"math"
	"slices"
	"sort"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// This file has the steps that a run takes only for multi-label data.

// takeOutputKind has the model give answers of the kind that the data has.
func (r *run) takeOutputKind() error {
	switch r.model.MultiLabel = r.multiLabel(); {
	case !r.model.MultiLabel:
	case r.loss != nil:
		return errors.New("a Loss takes one class for each image, and this data is multi-label; leave the loss to the default")
	case r.lossName == "focal":
		return &SettingError{"loss", r.lossName, errors.New("it takes one class for each image, and this data is multi-label; use cross-entropy")}
	}
	return nil
}

// multiLabel reports whether the run's model is. A student is whatever its teacher is.
func (r *run) multiLabel() bool {
	if r.teaching != nil {
		return r.teaching.teacher.MultiLabel
	}
	return r.chosen.MultiLabel()
}

// forgetOtherKind has a head start anew if the source's outputs were of the other kind: a softmax's
// logits say nothing to a sigmoid.
func (r *run) forgetOtherKind(from *nn.Model) {
	if from.MultiLabel == r.multiLabel() {
		return
	}
	if r.kept = nil; from.MultiLabel {
		r.hooks.notef("The source is multi-label, but these images have one label each, so the new model gives one class to an image.")
	}
}

// multiLabelDefaults drops two defaults that would bend the probabilities. Each label's threshold makes up for its rarity.
func (s *settings) multiLabelDefaults() {
	suggest(s, "label-smoothing", &s.smoothing, 0)
	suggest(s, "balance", &s.balance, 0)
}

// startAtPriors gives each new label the bias at which it is as likely as it is common. From even odds,
// the first steps would do nothing but learn that most labels are absent.
func (r *run) startAtPriors() {
	layers := projections(graph.Layers(r.model))
	if len(layers) == 0 {
		return
	}
	params, images := layers[len(layers)-1].Op.Params(), r.images.train.Len()
	if len(params) != 2 || len(params[1].Data) != len(r.model.Labels) {
		return
	}
	for label, count := range r.images.train.Counts() {
		if !slices.Contains(r.kept, r.model.Labels[label]) {
			params[1].Data[label] = float32(math.Log(float64(count+1) / float64(images-count+1)))
		}
	}
}

// zeroNewLabels is the counterpart of averageNewClasses. Unlike a softmax, a sigmoid heeds what all rows share.
func (r *regression) zeroNewLabels() {
	width := len(r.layer.Weight.Data) / len(r.model.Labels)
	for label, name := range r.model.Labels {
		if !slices.Contains(r.kept, name) {
			clear(r.layer.Weight.Data[label*width:][:width])
		}
	}
}

// labelsSurviveMirrors asks that every label is still found in mirror images. Of two that are each other's
// mirror image, one then has an average precision of a half at most.
func labelsSurviveMirrors(e *Evaluation) bool {
	const found = 0.7
	return !slices.ContainsFunc(e.PerClass, func(label ClassScore) bool { return label.Images > 0 && label.AveragePrecision < found })
}

// calibrateLabels gives the model its temperature and its thresholds.
func (r *run) calibrateLabels(sample labelSample, images string) {
	r.model.Temperature = sample.temperature()
	r.model.LabelThresholds = sample.thresholds(r.model.Temperature)
	r.hooks.notef("Each label's threshold, and a temperature of %.2f, are chosen on %d %s.", r.model.Temperature, len(sample.labels), images)
	r.rescoreLabels()
}

// rescoreLabels brings a multi-label model's scores up to date with its thresholds.
func (r *run) rescoreLabels() {
	if before := r.scores; before != nil && r.model.MultiLabel {
		r.scores = summariseLabels(r.model, before.Scored, before.labelSample)
		r.scores.setOutputs(before.outputs)
	}
}

// temperature gives the least log loss. As in Platt's scaling, no label counts as certain.
func (s labelSample) temperature() float32 {
	doubt := 2 / float64(len(s.labels)+2)
	return bestTemperature(func(logTemperature float64) float64 { return s.loss(math.Exp2(logTemperature), doubt) })
}

// thresholds gives each label the threshold with the best F1.
func (s labelSample) thresholds(temperature float32) []float32 {
	classes, probabilities := len(s.logits)/len(s.labels), s.probabilities(nn.MultiLabel, temperature)
	thresholds := make([]float32, classes)
	for label := range thresholds {
		ranking := s.ranking(label)
		thresholds[label] = bestThreshold(ranking, func(place int) float32 { return probabilities[ranking[place].image*classes+label] })
	}
	return thresholds
}

// bestThreshold tries steps of 0.01, outward from even odds. It moves further only for a gain in F1 worth
// more than one image, since a threshold that fits a sample closely does worse on new images.
func bestThreshold(ranking []ranked, probability func(place int) float32) float32 {
	const fewestPositives = 3
	hits := make([]int, len(ranking)+1) // among the first so many
	for i, one := range ranking {
		if hits[i+1] = hits[i]; one.positive {
			hits[i+1]++
		}
	}
	positives, best := hits[len(ranking)], float32(nn.DefaultThreshold)
	if positives < fewestPositives {
		return best
	}
	f1 := func(threshold float32) float64 {
		given := sort.Search(len(ranking), func(place int) bool { return probability(place) < threshold })
		return ratio(2*hits[given], given+positives)
	}
	for step := 1; step < 50; step++ {
		for _, threshold := range []float32{float32(50-step) / 100, float32(50+step) / 100} {
			if f1(threshold) > f1(best)+0.75/float64(positives) {
				best = threshold
			}
		}
	}
	return best
}

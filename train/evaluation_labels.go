package train

import (
	"cmp"
	"context"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// This file scores multi-label models.

// labelSample is a multi-label model's output for some labelled images.
type labelSample struct {
	logits []float32 // [len(labels), classes]
	labels [][]int
}

func (s *labelSample) add(logits []float32, labels []int) {
	s.logits, s.labels = append(s.logits, logits...), append(s.labels, labels)
}

// probabilities is [images, classes].
func (s labelSample) probabilities(kind nn.OutputKind, temperature float32) []float32 {
	probabilities := make([]float32, len(s.logits))
	classes := len(s.logits) / max(len(s.labels), 1)
	for i := range s.labels {
		kind.Probabilities(probabilities[i*classes:][:classes], s.logits[i*classes:][:classes], temperature)
	}
	return probabilities
}

// loss is the mean binary cross-entropy at a temperature.
func (s labelSample) loss(temperature, smoothing float64) (mean float64) {
	classes := len(s.logits) / len(s.labels)
	objective, scaled, unused := binaryCrossEntropy(smoothing), make([]float32, classes), make([]float32, classes)
	for i := range s.labels {
		for k, logit := range s.logits[i*classes:][:classes] {
			scaled[k] = logit / float32(temperature)
		}
		loss, _ := objective(scaled, targets{labels: s.labels[i : i+1]}, unused) // It cannot fail.
		mean += loss / float64(len(s.labels))
	}
	return mean
}

// ranked is an image in a ranking for one label.
type ranked struct {
	image    int
	logit    float32
	positive bool
}

// ranking lists the images from the likeliest to have a label to the least likely. It goes by logits,
// since probabilities round to 1.
func (s labelSample) ranking(label int) []ranked {
	list, classes := make([]ranked, len(s.labels)), len(s.logits)/max(len(s.labels), 1)
	for i, labels := range s.labels {
		list[i] = ranked{i, s.logits[i*classes+label], slices.Contains(labels, label)}
	}
	slices.SortFunc(list, func(a, b ranked) int { return cmp.Compare(b.logit, a.logit) })
	return list
}

// averagePrecision is the mean, over the images that have the label, of the precision at each one's logit, as
// in scikit-learn. It reports false if none has the label.
func averagePrecision(ranking []ranked) (precision float64, defined bool) {
	var hits, tiedHits, sum float64
	for i, one := range ranking {
		if one.positive {
			tiedHits++
		}
		if endsTie := i+1 == len(ranking) || ranking[i+1].logit != one.logit; endsTie && tiedHits > 0 {
			hits += tiedHits
			sum, tiedHits = sum+tiedHits*hits/float64(i+1), 0
		}
	}
	if hits == 0 {
		return 0, false
	}
	return sum / hits, true
}

// averagePrecisions gives each label's, and their mean over the labels that have images.
func (s labelSample) averagePrecisions() (each []float64, mean float64) {
	each = make([]float64, len(s.logits)/max(len(s.labels), 1))
	present := 0
	for label := range each {
		if precision, defined := averagePrecision(s.ranking(label)); defined {
			each[label], mean, present = precision, mean+precision, present+1
		}
	}
	return each, mean / float64(max(present, 1))
}

// scoreLabels is [settings.score] for a multi-label model.
func (s *settings) scoreLabels(ctx context.Context, how pass, model *nn.Model, images *data.Set) (*Evaluation, error) {
	var sample labelSample
	if err := s.logitsOf(ctx, how, model, images, func(image int, logits []float32) { sample.add(logits, images.Labels(image)) }); err != nil {
		return nil, err
	}
	result := summariseLabels(model, images, sample)
	result.features = how.features
	return result, nil
}

// summariseLabels scores a sample at the model's temperature and thresholds.
func summariseLabels(model *nn.Model, scored *data.Set, sample labelSample) *Evaluation {
	classes := len(model.Labels)
	e := &Evaluation{
		MultiLabel: true, Images: len(sample.labels), Confusion: emptyConfusion(scored.Counts()),
		labelSample: sample, probabilities: sample.probabilities(nn.MultiLabel, model.Temperature),
	}
	images, given, right := make([]int, classes), make([]int, classes), 0
	answers := make([]Answer, e.Images)
	for i, labels := range sample.labels {
		probabilities := e.probabilities[i*classes:][:classes]
		answer := Answer{
			Label: scored.Label(i), Predicted: nn.MultiLabel.Answer(probabilities), Confidence: model.AnswerProbability(probabilities),
			Labels: labels, Given: model.PassingLabels(probabilities),
		}
		slices.Sort(answer.Given)
		for _, label := range labels {
			if images[label]++; slices.Contains(answer.Given, label) {
				e.Confusion[label][label]++
			}
		}
		for _, label := range answer.Given {
			given[label]++
		}
		for _, missed := range answer.Missed() {
			for _, extra := range answer.Extra() {
				e.Confusion[missed][extra]++
			}
		}
		if answers[i] = answer; answer.Right() {
			right++
		}
	}
	e.scoreClasses(model.Labels, images, given)
	e.Accuracy = ratio(right, e.Images)
	precisions, mean := sample.averagePrecisions()
	for label, precision := range precisions {
		e.PerClass[label].LabelScore = &LabelScore{
			AveragePrecision: precision, Threshold: model.LabelThreshold(label),
			Missed: images[label] - e.Confusion[label][label], FalseAlarms: given[label] - e.Confusion[label][label],
		}
	}
	e.MeanAveragePrecision, e.loss = mean, sample.loss(1, 0)
	e.setAnswers(scored, answers)
	return e
}

// LabelScore is what a [ClassScore] has besides, if the model is multi-label.
type LabelScore struct {
	AveragePrecision float64 `json:"average_precision"`
	Threshold        float32 `json:"threshold"`
	Missed           int     `json:"missed"`       // images that have the label and were not given it
	FalseAlarms      int     `json:"false_alarms"` // the reverse
}

// Missed lists the labels that an image has, and that a multi-label model did not give it.
func (a Answer) Missed() []int { return without(a.Labels, a.Given) }

// Extra lists the labels that a multi-label model gave wrongly.
func (a Answer) Extra() []int { return without(a.Given, a.Labels) }

func without(labels, others []int) []int {
	return slices.DeleteFunc(slices.Clone(labels), func(label int) bool { return slices.Contains(others, label) })
}

package train

import (
	"fmt"
	"math"
)

// z95 is the standard deviations on either side that hold 95% of a normal distribution.
const z95 = 1.959963984540054

// Interval is a 95% confidence interval: where a score would lie on very many images like those scored.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// String gives the bounds in per cent, rounded outwards, so that only a certainty reads 100.0-100.0.
func (in Interval) String() string {
	return fmt.Sprintf("%.1f-%.1f", math.Floor(1000*in.Low)/10, math.Ceil(1000*in.High)/10)
}

// ShareInterval is Wilson's score interval for a share of so many images, such as a model's
// stored accuracy. Unlike the usual normal one it has a width at 0 and 1. With no images it spans both.
func ShareInterval(share float64, images int) Interval {
	n := float64(images)
	centre, margin := n*share+z95*z95/2, z95*math.Sqrt(n*share*(1-share)+z95*z95/4)
	return Interval{clamp((centre-margin)/(n+z95*z95), 0, share), clamp((centre+margin)/(n+z95*z95), share, 1)}
}

// Intervals are those of an [Evaluation]'s scores. They take the images to be independent.
type Intervals struct {
	Accuracy          Interval         `json:"accuracy"`
	MeanClassAccuracy Interval         `json:"mean_class_accuracy"`
	F1                Interval         `json:"f1"`
	PerClass          []ClassIntervals `json:"per_class"` // in the order of [Evaluation.PerClass]

	MeanAveragePrecision Interval `json:"mean_average_precision,omitzero"` // of a multi-label model
}

// ClassIntervals are those of a [ClassScore].
type ClassIntervals struct {
	Class     string   `json:"class"`
	Precision Interval `json:"precision"`
	Recall    Interval `json:"recall"`
	F1        Interval `json:"f1"`

	AveragePrecision Interval `json:"average_precision,omitzero"`
}

// Intervals says how sure each score is.
func (e *Evaluation) Intervals() Intervals {
	all := Intervals{Accuracy: ShareInterval(e.Accuracy, e.Images)}
	var recall, f1, ranking meanInterval
	for i, falseAlarms := range e.falseAlarms() {
		score, hits := e.PerClass[i], e.Confusion[i][i]
		// F1 is 2J/(1+J), where J is the share of hits among the images that have the class or were given it.
		jaccard := ShareInterval(ratio(hits, score.Images+falseAlarms), score.Images+falseAlarms)
		class := ClassIntervals{
			Class: score.Class, Precision: ShareInterval(score.Precision, hits+falseAlarms), Recall: ShareInterval(score.Recall, score.Images),
			F1: Interval{2 * jaccard.Low / (1 + jaccard.Low), 2 * jaccard.High / (1 + jaccard.High)},
		}
		if e.MultiLabel { // Boyd, Eng and Page's binomial interval: it is taken for a share of the label's images.
			if class.AveragePrecision = ShareInterval(score.AveragePrecision, score.Images); score.Images > 0 {
				ranking.add(score.AveragePrecision, class.AveragePrecision)
			}
		}
		if score.Images > 0 {
			recall.add(score.Recall, class.Recall)
			f1.add(score.F1, class.F1)
		}
		all.PerClass = append(all.PerClass, class)
	}
	// One mistake lowers the F1 of two classes, which can double the variance of the mean.
	all.MeanClassAccuracy, all.F1 = recall.interval(1), f1.interval(2)
	if e.MultiLabel {
		all.MeanAveragePrecision = ranking.interval(1)
	}
	return all
}

// falseAlarms counts, for each class, the images that were given it wrongly.
func (e *Evaluation) falseAlarms() []int {
	counts := make([]int, len(e.PerClass))
	if e.MultiLabel {
		for label, score := range e.PerClass {
			counts[label] = score.FalseAlarms
		}
		return counts
	}
	for truth, row := range e.Confusion {
		for predicted := 0; predicted < len(row) && e.PerClass[truth].Images > 0; predicted++ {
			if predicted != truth {
				counts[predicted] += row[predicted]
			}
		}
	}
	return counts
}

// meanInterval gives the interval of a mean over classes from theirs, by the method of variance
// estimates recovery (MOVER): on each side, the classes' margins add in squares.
type meanInterval struct{ classes, sum, below, above float64 }

func (m *meanInterval) add(score float64, in Interval) {
	m.classes++
	m.sum += score
	m.below += (score - in.Low) * (score - in.Low)
	m.above += (in.High - score) * (in.High - score)
}

// interval multiplies the variance by inflation, for scores that are not independent.
func (m *meanInterval) interval(inflation float64) Interval {
	if m.classes == 0 {
		return Interval{0, 1}
	}
	inflation = min(inflation, m.classes)
	return Interval{max((m.sum-math.Sqrt(inflation*m.below))/m.classes, 0), min((m.sum+math.Sqrt(inflation*m.above))/m.classes, 1)}
}

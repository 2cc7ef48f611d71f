package train

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// The student's loss for an image has three parts: cross-entropy with the teacher's probabilities, the squared
// distance from its logits, and the run's usual loss on the label if there is one. Probabilities say little
// about any but the likeliest classes, where the logits tell how much the image is like each of them.
const (
	labelShare     = 0.5 // of the two cross-entropies, for a labelled image
	distanceWeight = 3.0 // for a distance as large as the teacher's logits are on average
)

func (t *teaching) temperature() float32 { return cmp.Or(t.teacher.Temperature, 1) }

// logitScale is the factor that makes every teacher about equally sure, however it was trained: it takes the place
// of a temperature that is tuned by hand. A multi-label teacher's probabilities are taken as they are.
func (t *teaching) logitScale() float64 {
	classes := float64(len(t.teacher.Labels))
	var gap float64 // of the highest logit over the mean of the others
	for _, hash := range t.Answered {
		logits := t.answers[hash]
		gap += (float64(slices.Max(logits)) - meanOf(logits)) * classes / (classes - 1) / float64(len(t.Answered))
	}
	if t.teacher.MultiLabel || !(gap > 1e-6) {
		return 1 / float64(t.temperature())
	}
	return (math.Log(classes) + 1.2) / gap
}

func meanOf(values []float32) (mean float64) {
	for _, value := range values {
		mean += float64(value)
	}
	return mean / float64(len(values))
}

// softTargets are the logits that a student is to give.
type softTargets struct {
	kind     nn.OutputKind
	logits   [][]float32 // for each training image; nil where the teacher was not asked
	labelled int         // so many of the first images have labels of their own
	mean     []float32   // of the logits, by class
	energy   float64     // the mean squared length of the logits
}

func (t *teaching) softTargets(images *data.Set) softTargets {
	soft := softTargets{kind: t.teacher.OutputKind(), logits: make([][]float32, images.Len()), labelled: t.labelled.Len()}
	scale, hashes, rows := t.logitScale(), images.Hashes(), t.answeredRows(images)
	soft.mean = make([]float32, len(t.teacher.Labels))
	for _, row := range rows {
		logits := t.answers[hashes[row]]
		offset := soft.offset(logits)
		for class, logit := range logits {
			scaled := scale * (float64(logit) - offset)
			soft.logits[row] = append(soft.logits[row], float32(scaled))
			soft.mean[class] += float32(scaled / float64(len(rows)))
			soft.energy += scaled * scaled / float64(len(rows))
		}
	}
	soft.energy = max(soft.energy, 1)
	return soft
}

// offset is the part of all an image's logits that makes no difference to its probabilities.
func (s softTargets) offset(logits []float32) float64 {
	if s.kind == nn.MultiLabel {
		return 0
	}
	return meanOf(logits)
}

// objective is the student's whole loss, given that on labels.
func (s softTargets) objective(onLabels objective) objective {
	var one targets
	return func(logits []float32, want targets, gradient []float32) (total float64, _ error) {
		classes, perImage := len(logits)/want.len(), 1/float64(want.len())
		scratch := make([]float32, 2*classes)
		for i, row := range want.rows {
			own, slope, share := logits[i*classes:][:classes], gradient[i*classes:][:classes], 0.0
			if clear(slope); row < s.labelled {
				if share = labelShare; s.logits[row] == nil {
					share = 1
				}
				one = want.pick(one, i)
				loss, err := onLabels(own, one, slope)
				if err != nil {
					return 0, err
				}
				total += share * loss
				blas32.Implementation().Sscal(classes, float32(share), slope, 1)
			}
			if s.logits[row] != nil {
				total += s.addCrossEntropy(slope, own, s.logits[row], 1-share, scratch) + s.addDistance(slope, own, s.logits[row])
			}
			blas32.Implementation().Sscal(classes, float32(perImage), slope, 1)
		}
		return total * perImage, nil
	}
}

// addCrossEntropy gives one image's, times weight, and adds its gradient to slope. scratch has room for two rows.
func (s softTargets) addCrossEntropy(slope, logits, taught []float32, weight float64, scratch []float32) (loss float64) {
	own, wanted := scratch[:len(logits)], scratch[len(logits):]
	s.kind.Probabilities(own, logits, 1)
	s.kind.Probabilities(wanted, taught, 1)
	for k, logit := range logits {
		slope[k] += float32(weight) * (own[k] - wanted[k])
		if loss -= float64(wanted[k] * logit); s.kind == nn.MultiLabel {
			loss += max(float64(logit), 0) + math.Log1p(math.Exp(-math.Abs(float64(logit))))
		}
	}
	if best := s.kind.Answer(logits); s.kind != nn.MultiLabel {
		loss += float64(logits[best]) - math.Log(float64(own[best])) // the logarithm of the softmax's divisor
	}
	return weight * loss
}

// addDistance is addCrossEntropy for the squared distance.
func (s softTargets) addDistance(slope, logits, taught []float32) (loss float64) {
	offset, weight := s.offset(logits), distanceWeight/s.energy
	for k, logit := range logits {
		difference := float64(logit) - offset - float64(taught[k])
		slope[k] += float32(2 * weight * difference)
		loss += weight * difference * difference
	}
	return loss
}

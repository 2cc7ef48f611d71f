package train

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// targets are the right answers for some images. The loop, the step and the fitting of heads only
// pass them on: what they hold is known to this file, to the objectives in loss.go and to the scores.
type targets struct {
	classes []int // one for each image
}

func batchTargets(batch *data.Batch) targets { return targets{batch.Labels} }

func setTargets(images *data.Set) targets {
	classes := make([]int, images.Len())
	for i := range classes {
		classes[i] = images.Label(i)
	}
	return targets{classes}
}

func (t targets) len() int { return len(t.classes) }

// pick gives the targets of some of the images, in the memory of spare.
func (t targets) pick(spare targets, images ...int) targets {
	picked := spare.classes[:0]
	for _, image := range images {
		picked = append(picked, t.classes[image])
	}
	return targets{picked}
}

// check refuses targets from a caller that a network with so many outputs cannot learn. There must be some.
func (t targets) check(outputs int) error {
	if slices.Min(t.classes) < 0 || slices.Max(t.classes) >= outputs {
		return fmt.Errorf("labels must be from 0 to %d", outputs-1)
	}
	return nil
}

// weight is how much an image counts, given how much each class does.
func (t targets) weight(image int, classWeights []float32) float32 {
	return classWeights[t.classes[image]]
}

// correct counts the images for which logits, [images, outputs], give the right answer.
func (t targets) correct(kind nn.OutputKind, logits []float32) (count int) {
	outputs := len(logits) / t.len()
	for i, class := range t.classes {
		if kind.Answer(logits[i*outputs:][:outputs]) == class {
			count++
		}
	}
	return count
}

// evenFolds deals each class's images out to the folds in turn.
func (t targets) evenFolds() []int {
	folds, dealt := make([]int, t.len()), map[int]int{}
	for i, class := range t.classes {
		folds[i] = dealt[class] % foldCount
		dealt[class]++
	}
	return t.sparingLoneFolds(folds)
}

// sparingLoneFolds gives [noFold] to the classes that lie in one fold: nothing would be left to learn them from.
func (t targets) sparingLoneFolds(folds []int) []int {
	latest, spread := map[int]int{}, map[int]bool{}
	for i, fold := range folds {
		if other, seen := latest[t.classes[i]]; seen && other != fold {
			spread[t.classes[i]] = true
		}
		latest[t.classes[i]] = fold
	}
	for i := range folds {
		if !spread[t.classes[i]] {
			folds[i] = noFold
		}
	}
	return folds
}

// meanClassError is the mean over the classes of the share of their images that are wrong. Images that
// wrong does not list do not count.
func (t targets) meanClassError(wrong map[int]bool) (mean float64) {
	classes := slices.Max(t.classes) + 1
	images, errors, present := make([]int, classes), make([]int, classes), 0
	for image, isWrong := range wrong {
		if images[t.classes[image]]++; isWrong {
			errors[t.classes[image]]++
		}
	}
	for class, count := range images {
		if count > 0 {
			mean += ratio(errors[class], count)
			present++
		}
	}
	return mean / float64(max(present, 1))
}

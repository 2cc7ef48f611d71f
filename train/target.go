package train

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// targets are the right answers for some images. The loop, the step and the fitting of heads only
// pass them on: what they hold is known to this file, to the objectives in loss.go and to the scores.
type targets struct {
	classes []int   // one for each image
	labels  [][]int // all of each image's, if they are multi-label; else nil
	rows    []int   // the images' places among the training images, if they are a batch of those
}

// batchTargets takes a batch of the given images.
func batchTargets(batch *data.Batch, images *data.Set) targets {
	want := targets{classes: batch.Labels}
	if images.MultiLabel() {
		want = setTargets(images.Subset(batch.Indices))
	}
	want.rows = batch.Indices
	return want
}

func setTargets(images *data.Set) targets {
	all := targets{classes: make([]int, images.Len())}
	for i := range all.classes {
		if all.classes[i] = images.Label(i); images.MultiLabel() {
			all.labels = append(all.labels, images.Labels(i))
		}
	}
	return all
}

func (t targets) len() int { return max(len(t.classes), len(t.labels)) }

// of lists an image's classes, in order.
func (t targets) of(image int) []int {
	if t.labels != nil {
		return t.labels[image]
	}
	return t.classes[image : image+1]
}

// pick gives the targets of some of the images, in the memory of spare.
func (t targets) pick(spare targets, images ...int) targets {
	picked := targets{classes: spare.classes[:0], labels: spare.labels[:0]}
	for _, image := range images {
		if picked.classes = append(picked.classes, t.classes[image]); t.labels != nil {
			picked.labels = append(picked.labels, t.labels[image])
		}
	}
	return picked
}

// check refuses targets from a caller that a network with so many outputs cannot learn. There must be some.
func (t targets) check(outputs int) error {
	if slices.Min(t.classes) < 0 || slices.Max(t.classes) >= outputs {
		return fmt.Errorf("labels must be from 0 to %d", outputs-1)
	}
	return nil
}

// weight is how much an image counts, given how much each class does: the mean over its own.
func (t targets) weight(image int, classWeights []float32) (mean float32) {
	classes := t.of(image)
	if len(classes) == 0 {
		return 1
	}
	for _, class := range classes {
		mean += classWeights[class] / float32(len(classes))
	}
	return mean
}

// correct counts the images for which logits, [images, outputs], give the right answer. Labels have
// no thresholds yet, so all must be right at even odds.
func (t targets) correct(kind nn.OutputKind, logits []float32) (count int) {
	outputs := len(logits) / t.len()
	for i := range t.len() {
		row := logits[i*outputs:][:outputs]
		if kind == nn.MultiLabel && isPositiveOnlyAt(row, t.of(i)) || kind != nn.MultiLabel && kind.Answer(row) == t.classes[i] {
			count++
		}
	}
	return count
}

func isPositiveOnlyAt(logits []float32, labels []int) bool {
	for label, logit := range logits {
		if (logit >= 0) != slices.Contains(labels, label) {
			return false
		}
	}
	return true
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
		for _, class := range t.of(i) {
			if other, seen := latest[class]; seen && other != fold {
				spread[class] = true
			}
			latest[class] = fold
		}
	}
	for i := range folds {
		if slices.ContainsFunc(t.of(i), func(class int) bool { return !spread[class] }) {
			folds[i] = noFold
		}
	}
	return folds
}

// meanClassError is the mean over the classes of the share of their images that are wrong. Images that
// wrong does not list do not count.
func (t targets) meanClassError(wrong map[int]bool) (mean float64) {
	images, errors := map[int]int{}, map[int]int{}
	for image, isWrong := range wrong {
		for _, class := range t.of(image) {
			if images[class]++; isWrong {
				errors[class]++
			}
		}
	}
	for _, class := range slices.Sorted(maps.Keys(images)) {
		mean += ratio(errors[class], images[class])
	}
	return mean / float64(max(len(images), 1))
}

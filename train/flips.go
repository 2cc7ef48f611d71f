package train

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cnn/cnn/internal/graph"
)

// considerFlips turns mirroring on once it is seen to keep labels right.
//
// Until then the model has never seen a mirror image, so it can be asked about some. If left and
// right arrows are classes, they trade places; if the model cannot tell them apart yet, they half
// do. Either way they get no flips. The question is put between epochs, once in each tenth of the run,
// for as long as some class has none.
func (r *run) considerFlips(ctx context.Context) error {
	state := &r.state
	tenth := int(10*state.Done) + 1
	knowsNothing := !r.pretrained && tenth == 1
	settled := state.Flips && len(state.Unflipped) == 0
	if !r.autoFlip || settled || state.Batch > 0 || tenth <= state.FlipsTried || knowsNothing {
		return nil
	}
	if err := r.store(); err != nil {
		return err
	}
	sample, _ := r.images.train.PerClass(clamp(1000/len(r.model.Labels), 10, 50), r.seed)
	mirrored, err := r.score(ctx, pass{task: "Trying mirror images", precision: r.device.TrainingPrecision(), mirrored: true}, r.model, sample)
	if err != nil {
		return err
	}
	state.FlipsTried = tenth
	if state.Flips {
		state.Unflipped = stillInDoubt(mirrored, state.Unflipped)
	} else if state.Flips, state.Unflipped = mirrorsAreSafe(mirrored, smallAndGrey(r.profile)); state.Flips {
		but := ""
		if len(state.Unflipped) > 0 {
			but = fmt.Sprintf(", but for %d classes, while the model confuses them in the mirror", len(state.Unflipped))
		}
		r.hooks.notef("Mirror images keep their labels, so flips are added from epoch %d%s.", len(state.Epochs)+1, but)
	}
	r.clock.lastStep = time.Now()
	return nil
}

// The shares that two classes lose to each other sum to 2 if they trade places, and to 1 if
// the model guesses between them.
const trading, doubtful = 0.7, 0.5

// mirrorsAreSafe judges a model's answers on mirror images. Small grey ones may be writing, in
// which a good many signs are symmetrical while the rest have no mirror image, so they need more.
//
// Among many classes some pair nearly always seems to trade places, if only because the two look alike.
// The others are then flipped all the same, and every class in any doubt is listed as an exception.
func mirrorsAreSafe(e *Evaluation, mayBeWriting bool) (safe bool, except []int) {
	if e.MultiLabel {
		return labelsSurviveMirrors(e), nil
	}
	informed := 0.4
	if mayBeWriting {
		informed = 0.7
	}
	switch traders := confusedClasses(e, trading); {
	case e.MeanClassAccuracy < informed:
	case len(traders) == 0:
		return true, nil
	case !mayBeWriting && len(e.Confusion) >= manyClasses && 5*len(traders) <= len(e.Confusion):
		return true, confusedClasses(e, doubtful)
	}
	return false, nil
}

// stillInDoubt drops the classes that a model has come to know in the mirror, though it trained on no such images.
// It gives a new list, since the run's loader holds the old one.
func stillInDoubt(e *Evaluation, unflipped []int) []int {
	confused := confusedClasses(e, doubtful)
	return slices.DeleteFunc(slices.Clone(unflipped), func(class int) bool {
		return e.PerClass[class].Recall > 0.5 && !slices.Contains(confused, class)
	})
}

// confusedClasses lists both classes of each pair whose shares lost to each other reach a sum.
func confusedClasses(e *Evaluation, sum float64) (classes []int) {
	for i, row := range e.Confusion {
		for j := range i {
			if ratio(row[j], e.PerClass[i].Images)+ratio(e.Confusion[j][i], e.PerClass[j].Images) >= sum {
				classes = append(classes, i, j)
			}
		}
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// mirror swaps left and right in a batch.
func mirror(images []float32, shape graph.Shape) {
	for row := range slices.Chunk(images, shape.W*shape.C) {
		slices.Reverse(row)
		for pixel := range slices.Chunk(row, shape.C) {
			slices.Reverse(pixel)
		}
	}
}

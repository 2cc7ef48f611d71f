package train

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// trial compares a model whose upper layers have learnt with the head alone. Neither has seen the first fold
// of the training images, on which both are judged. The held-out images have no say.
type trial struct {
	images   *data.Set // the first fold
	rows     []int     // its places among the head's images
	fallback *nn.Model // has the head alone, fitted to all folds; in a resumed run that head is yet to be fitted
}

// headScore is how the head alone did on the trial's images.
type headScore struct {
	Wrong []int `json:"wrong"` // their places

	MeanAveragePrecision float64 `json:"mean_average_precision,omitempty"` // of a multi-label head
}

var errNoGain = errors.New("the upper layers gained nothing")

// tryUpperLayers trains them without the first fold, and goes back to the head alone unless they beat it.
func (r *run) tryUpperLayers(ctx context.Context) error {
	model, err := cutAfter(r.model, nn.Backbone)
	if err != nil {
		return err
	}
	images, folds, err := r.headImages(model)
	if err != nil {
		return err
	}
	all := r.images.train
	r.trial.rows, _ = partitionRows(folds, 0)
	r.trial.images = images.Subset(r.trial.rows)
	r.images.train = all.Without(r.trial.images.Hashes())
	switch err := r.trainLayers(ctx); {
	case errors.Is(err, ErrDiverged):
		r.hooks.notef("The upper layers diverged, so the model has the head alone.")
	case !errors.Is(err, errNoGain):
		return err
	}
	r.closeTrainer()
	r.model, r.trainer, r.images.train = r.trial.fallback, nil, all
	r.state = state{Format: r.state.Format, Identity: r.state.Identity, HeadFitted: r.saved == nil}
	r.stopAtHead()
	if !r.state.HeadFitted {
		return r.learn(ctx)
	}
	if err := r.broadcastWeights(); err != nil {
		return err
	}
	return r.validate(ctx)
}

// judgeTrial gives [errNoGain] unless the model beats the head by more than a standard error, and is no
// worse in the mean over the classes, nor in mean average precision if it is multi-label.
func (r *run) judgeTrial(ctx context.Context) error {
	network, err := graph.Of(r.model)
	if err != nil {
		return err
	}
	want, before, after := setTargets(r.trial.images), map[int]bool{}, map[int]bool{}
	var mended, broken float64
	var sample labelSample
	err = r.infer(ctx, pass{task: "Comparing with the head alone"}, network, r.trial.images, func(image int, logits []float32) {
		if r.model.MultiLabel {
			sample.add(logits, want.of(image))
		}
		_, before[image] = slices.BinarySearch(r.state.Trial.Wrong, image)
		after[image] = want.pick(targets{}, image).correct(r.model.OutputKind(), logits) == 0
		if before[image] && !after[image] {
			mended++
		} else if after[image] && !before[image] {
			broken++
		}
	})
	if err != nil {
		return err
	}
	_, precision := sample.averagePrecisions()
	noWorse := want.meanClassError(after) <= want.meanClassError(before) && precision >= r.state.Trial.MeanAveragePrecision
	gains, err := fromRank0(r.ranks, noWorse && mended-broken > math.Sqrt(mended+broken))
	if err != nil {
		return err
	}
	if r.model.MultiLabel {
		r.hooks.notef("Mean average precision is %.1f%% with the upper layers, and %.1f%% without.", 100*precision, 100*r.state.Trial.MeanAveragePrecision)
	}
	const counts = "On the images set aside, the upper layers mend %.0f answers and break %.0f, so "
	if !gains {
		r.hooks.notef(counts+"the model has the head alone.", mended, broken)
		return errNoGain
	}
	r.hooks.notef(counts+"they are kept.", mended, broken)
	return nil
}

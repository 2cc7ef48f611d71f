package train

import (
	"cmp"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
)

// This file decides which images a run may be scored on. Until the run starts, its model's Seen is
// that of the source.

// divide takes the data's own held-out part if any of that can be scored, and else splits at random.
func (r *run) divide(images *data.Set, fraction float64) (train, val *data.Set, err error) {
	config := r.splitConfig(fraction)
	if r.resumesFormat1() {
		if train, val, err = images.Split(config); err != nil {
			return nil, nil, err
		}
		val, err = r.scorable(val, train, r.hooks)
		return train, val, err
	}
	if err := images.Trainable(); err != nil {
		return nil, nil, err
	}
	train = images.Only(data.Train)
	if train.Len() < images.Len() {
		if images, err = images.SplitAllSources(config); err != nil {
			return nil, nil, err
		}
		train = images.Only(data.Train)
		if val, err = r.scorable(images.Only(data.Validation, data.Test), train, r.hooks); err != nil || val.Len() > 0 {
			return train, val, err
		}
		r.hooks.notef("That leaves none of the data's own held-out part, so the train part is split instead.")
	}
	if r.splitsPerClass() {
		config.PerClass = cmp.Or(r.perClassCount(), train.SmallestClass())
	}
	return train.Split(config)
}

func (r *run) splitConfig(fraction float64) data.SplitConfig {
	config := data.SplitConfig{Fraction: fraction, Seed: r.seed, GroupBy: r.groupBy, Seen: r.model.Seen}
	if r.resumesFormat1() {
		config.Saved = &data.SavedSplit{
			TrainedOn: r.saved.model.TrainedOn,
			IsTrain:   func(images *data.Set) bool { return digestImages(images) == r.saved.state.Identity.Train },
		}
	}
	return config
}

// scorable drops the held-out images that this run's training images or the source's give away, and tells hooks of them.
func (r *run) scorable(heldOut, train *data.Set, hooks Hooks) (_ *data.Set, err error) {
	var apart, unseen *data.Set
	if r.resumesFormat1() {
		apart = heldOut.Without(train.Hashes())
		unseen = apart.Without(r.model.TrainedOn)
	} else {
		if apart, err = heldOut.Apart(train, r.groupBy); err != nil {
			return nil, err
		}
		unseen = apart.Grouped(r.groupBy).Unseen(r.model.Seen)
	}
	if count := heldOut.Len() - apart.Len(); count > 0 {
		hooks.notef("%d of %d held-out images are not scored: they are copies or near copies of training images, or in a group with one.",
			count, heldOut.Len())
	}
	if count := apart.Len() - unseen.Len(); count > 0 {
		hooks.notef("%d of %d held-out images are not scored: the source model trained on them, on near copies or on others of their group.",
			count, heldOut.Len())
	}
	return unseen, nil
}

// rememberImages says what the score will not cover, and adds the run's images to the model's record.
func (r *run) rememberImages() {
	val := r.images.val
	if unscored := val.AbsentClasses(); val.Len() > 0 && len(unscored) > 0 {
		r.hooks.notef("These classes have no held-out image, and will have no score: %s.", quote.Classes(unscored))
	}
	trainedHere := slices.ContainsFunc(r.model.History, func(run nn.Run) bool { return run.Images > 0 })
	remembers := len(r.model.TrainedOn) > 0
	if trainedHere && !remembers { // This run's own hashes would hide the gap.
		markUnhashed(&r.model.History[len(r.model.History)-1])
	}
	switch {
	case val.Len() > 0 && trainedHere && !remembers:
		r.hooks.notef("The source model has no hashes of its training images; if any are among these, the score flatters.")
	case val.Len() == 0 && remembers && r.val != "0":
		r.hooks.notef("No image is left that neither the source model nor this run trains on, so no class will have a score; add new images.")
	}
	if r.hashes {
		r.model.Seen = r.model.After(r.images.train, val)
	} else {
		r.model.Seen = data.Seen{}
	}
}

// noteDroppedClasses names what a user's own model forgets. Nobody expects to keep ImageNet's classes.
func (r *run) noteDroppedClasses(from *nn.Model) {
	const tench = "n01440764" // ImageNet's first class
	if from.NumbersOnly() || len(from.Labels) >= 1000 && classname.Index(from.Labels, tench) >= 0 {
		return
	}
	kept := map[int]bool{}
	for _, class := range r.chosen.Classes() {
		kept[classname.Index(from.Labels, class)] = true
	}
	var dropped []string
	for i, class := range from.Labels {
		if !kept[i] {
			dropped = append(dropped, class)
		}
	}
	if len(dropped) > 0 {
		r.hooks.notef("The new model drops the source's classes that have no images here: %s.", quote.Classes(dropped))
	}
}

package train

import (
	"context"
	"fmt"
	"strconv"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/limit"
)

// split is a run's prepared images.
type split struct {
	train, val  *data.Set // val may be empty
	valName     string    // what the scores are called
	calibration *data.Set // kept from training where val is a test part; may be nil
	skipped     []data.Skipped
	close       func() error
}

// forThresholds gives the images that may set thresholds, which a test part must not. It may be nil.
func (s *split) forThresholds() *data.Set {
	if s.valName == "test" {
		return s.calibration
	}
	return s.val
}

// chooseImages applies the settings that need no decoding. It also gives what per-class left over.
func (r *run) chooseImages(images *data.Set) (chosen, rest *data.Set, err error) {
	if images, err = images.ForTraining().Exclude(r.exclude...); err != nil {
		return nil, nil, err
	}
	if r.perClass == "" || r.splitsPerClass() {
		return images, nil, images.Trainable()
	}
	chosen, rest = r.takePerClass(images.Only(data.Train), r.perClassCount())
	if own := images.Only(data.Validation, data.Test); own.Len() > 0 && r.val == "" && r.validation == nil {
		r.validation = own // The data's own split is not cut down.
	}
	return chosen, rest, chosen.Trainable()
}

// splitsPerClass reports whether per-class draws the line between the training and the held-out
// images, which takes their groups and so their pixels.
func (r *run) splitsPerClass() bool {
	return r.val == restOfImages && r.validation == nil && !r.resumesFormat1()
}

// perClassCount is 0 for the size of the smallest class.
func (s *settings) perClassCount() int {
	count, _ := strconv.Atoi(s.perClass)
	return count
}

func (r *run) takePerClass(images *data.Set, count int) (kept, rest *data.Set) {
	if r.resumesFormat1() {
		return images.PerClass(count, r.seed)
	}
	return images.StablePerClass(count, r.seed)
}

// loadImages decodes the images, reports their faults, and holds some out.
func (r *run) loadImages(ctx context.Context, rest *data.Set) (*split, error) {
	result := &split{valName: "val", close: func() error { return nil }}
	fraction, err := strconv.ParseFloat(r.val, 64)
	heldOut := r.validation
	switch isFraction := err == nil; {
	case heldOut != nil || isFraction || r.val == "":
	case r.val == restOfImages:
		heldOut = rest
	default:
		if heldOut, err = r.chosen.OpenAlike(ctx, r.val); err != nil {
			return nil, err
		}
		for _, note := range heldOut.Notes() {
			r.hooks.notef("%s", note)
		}
		result.close, heldOut = heldOut.Close, r.withoutExcluded(heldOut).ForEvaluation()
	}
	suggest(r.settings, "calibrate", &r.calibrates, true)
	err = r.fillSplit(ctx, result, heldOut, fraction)
	if err == nil && r.calibrates && result.valName == "test" {
		err = r.setAsideForCalibration(ctx, result, rest)
	}
	if err != nil {
		_ = result.close()
		return nil, err
	}
	return result, nil
}

// fillSplit takes heldOut if it is not nil, and else holds out some of the chosen images.
func (r *run) fillSplit(ctx context.Context, result *split, heldOut *data.Set, fraction float64) error {
	images, pre := r.chosen, r.model.Preprocess
	if r.val != "" || heldOut != nil {
		images = images.Only(data.Train)
	}
	config := data.PrepareConfig{Progress: r.hooks.counter("Reading images"), Ranks: r.ranks, Earlier: r.profiled}
	r.profiled = nil
	if r.splitsPerClass() {
		config.CacheBytes = heldOutCacheBytes() // Most of them will be held out.
	}
	images, err := images.Prepare(ctx, pre, config)
	if err != nil {
		return err
	}
	for _, warning := range images.Report().Warnings() {
		r.hooks.notef("%s", warning)
	}
	result.train, result.val, result.skipped = images, images.Subset(nil), images.Skipped()
	switch {
	case heldOut != nil && heldOut.Len() > 0:
		if err := r.takeHeldOut(ctx, result, heldOut); err != nil {
			return fmt.Errorf("the held-out images: %w", err)
		}
	case heldOut == nil && r.val != "0":
		if result.train, result.val, err = r.divide(images, fraction); err != nil {
			return err
		}
	}
	if r.splitsPerClass() {
		config.CacheBytes, config.Again = 0, true
		if result.train, err = result.train.Prepare(ctx, pre, config); err != nil {
			return err
		}
	}
	if result.val.Only(data.Test).Len() > 0 {
		result.valName = "test"
	}
	return result.train.Trainable()
}

// takeHeldOut reads held-out images that came apart from the training images.
func (r *run) takeHeldOut(ctx context.Context, result *split, heldOut *data.Set) error {
	heldOut, err := r.prepareHeldOut(ctx, heldOut, result.train.Classes(), r.model.Preprocess)
	if err != nil {
		return err
	}
	r.noteSkipped(result, heldOut)
	result.val, err = r.scorable(heldOut, result.train, r.hooks)
	return err
}

// noteSkipped adds the files that were left out of some further images, and tells of the first few.
func (r *run) noteSkipped(result *split, images *data.Set) {
	const mostNamed = 20
	known, count := map[data.Skipped]bool{}, 0
	for _, skipped := range result.skipped {
		known[skipped] = true
	}
	for _, skipped := range images.Skipped() {
		if known[skipped] {
			continue
		}
		if result.skipped, count = append(result.skipped, skipped), count+1; count <= mostNamed {
			r.hooks.notef("Skipped %s: %s", skipped.File, skipped.Reason)
		}
	}
	if count > mostNamed {
		r.hooks.notef("Skipped %d more.", count-mostNamed)
	}
}

func heldOutCacheBytes() int64 { return limit.CacheBytes() / 4 }

func (s *settings) prepareHeldOut(ctx context.Context, images *data.Set, classes []string, pre data.Preprocess) (*data.Set, error) {
	images, err := images.Match(classes)
	if err != nil {
		return nil, err
	}
	return images.Prepare(ctx, pre, data.PrepareConfig{
		CacheBytes: heldOutCacheBytes(), Progress: s.hooks.counter("Reading held-out images"), Ranks: s.ranks,
	})
}

// withoutExcluded drops the excluded classes from held-out images, which need not have them all. A class
// that is trained on stays: what looks like a pattern here may have been a class's name in the training data.
func (r *run) withoutExcluded(images *data.Set) *data.Set {
	trainedOn := classname.Finder(r.chosen.Classes())
	for _, text := range r.exclude {
		for _, class := range classname.Select(images.Classes(), text) {
			if trainedOn(class) < 0 {
				images, _ = images.Exclude(class) // It is one of the set's own.
			}
		}
	}
	return images
}

package train

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/cnn/cnn/data"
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

// chooseImages applies the settings that need no decoding. It also gives what per-class left over.
func (s *settings) chooseImages(images *data.Set) (chosen, rest *data.Set, err error) {
	if images, err = images.ForTraining().Exclude(s.exclude...); err != nil {
		return nil, nil, err
	}
	if s.perClass == "" {
		return images, nil, images.Trainable()
	}
	most, _ := strconv.Atoi(s.perClass) // "smallest" gives 0, which PerClass takes to mean just that.
	chosen, rest = images.Only(data.Train).PerClass(most, s.seed)
	if own := images.Only(data.Validation, data.Test); own.Len() > 0 && s.val == "" && s.validation == nil {
		s.validation = own // The data's own split is not cut down.
	}
	return chosen, rest, chosen.Trainable()
}

// loadImages decodes the images, reports their faults, and holds some out.
func (s *settings) loadImages(ctx context.Context, images, rest *data.Set, pre data.Preprocess) (*split, error) {
	result := &split{valName: "val", close: func() error { return nil }}
	fraction, err := strconv.ParseFloat(s.val, 64)
	heldOut := s.validation
	switch isFraction := err == nil; {
	case heldOut != nil || isFraction || s.val == "":
	case s.val == restOfImages:
		heldOut = rest
	default:
		if heldOut, err = data.OpenContext(ctx, s.val); err != nil {
			return nil, err
		}
		result.close, heldOut = heldOut.Close, withoutClasses(heldOut, s.exclude).ForEvaluation()
	}
	suggest(s, "calibrate", &s.calibrates, true)
	err = s.fillSplit(ctx, result, images, heldOut, fraction, pre)
	if err == nil && s.calibrates && result.valName == "test" {
		err = s.setAsideForCalibration(ctx, result, rest)
	}
	if err != nil {
		_ = result.close()
		return nil, err
	}
	return result, nil
}

func (s *settings) fillSplit(ctx context.Context, result *split, images, heldOut *data.Set, fraction float64, pre data.Preprocess) error {
	if s.val != "" || heldOut != nil {
		images = images.Only(data.Train)
	}
	images, err := images.Prepare(ctx, pre, data.PrepareConfig{Progress: s.hooks.counter("Reading images"), Ranks: s.ranks})
	if err != nil {
		return err
	}
	for _, warning := range images.Report().Warnings() {
		s.hooks.notef("%s", warning)
	}
	result.train, result.val, result.skipped = images, images.Subset(nil), images.Skipped()
	switch {
	case heldOut != nil && heldOut.Len() > 0:
		if result.val, err = s.prepareHeldOut(ctx, heldOut, images.Classes(), pre); err != nil {
			return fmt.Errorf("the held-out images: %w", err)
		}
		for _, skipped := range result.val.Skipped() {
			if !slices.Contains(result.skipped, skipped) {
				s.hooks.notef("Skipped %s: %s", skipped.File, skipped.Reason)
				result.skipped = append(result.skipped, skipped)
			}
		}
	case heldOut == nil && s.val != "0":
		result.train, result.val, err = images.Split(data.SplitConfig{Fraction: fraction, Seed: s.seed, GroupBy: s.groupBy})
		if err != nil {
			return err
		}
	}
	ownPart := s.val == "" && result.val.Only(data.Train).Len() == 0
	if s.groupBy != "" && result.val.Len() > 0 && (heldOut != nil || ownPart) {
		s.hooks.notef("--group-by has no effect, since it shapes only a random split: a group may be on both sides. For such a split, give --val 0.2.")
	}
	if result.val.Only(data.Test).Len() > 0 {
		result.valName = "test"
	}
	return result.train.Trainable()
}

func (s *settings) prepareHeldOut(ctx context.Context, images *data.Set, classes []string, pre data.Preprocess) (*data.Set, error) {
	images, err := images.Match(classes)
	if err != nil {
		return nil, err
	}
	return images.Prepare(ctx, pre, data.PrepareConfig{
		CacheBytes: limit.CacheBytes() / 4, Progress: s.hooks.counter("Reading held-out images"), Ranks: s.ranks,
	})
}

// withoutClasses drops those of the classes that the set has.
func withoutClasses(images *data.Set, classes []string) *data.Set {
	for _, class := range classes {
		if fewer, err := images.Exclude(class); err == nil {
			images = fewer
		}
	}
	return images
}

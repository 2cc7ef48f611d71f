package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cnn/cnn/train"
)

// Build makes a candidate of each kind from the images stored so far, and promotes the one that
// beats the best, if any does. A candidate that fails is logged, and is not an error.
func (l *Learner) Build(ctx context.Context, kinds ...Kind) error {
	l.building.Lock()
	defer l.building.Unlock()
	l.metrics.building.Set(1)
	defer l.metrics.building.Set(0)
	l.config.Log.Info("building", "kinds", fmt.Sprint(kinds))
	var failures error
	if slices.Equal(kinds, l.config.Kinds) { // Noted first, or a build that kills the process would be due for ever.
		l.fresh.Store(0)
		failures = l.folder.journal.setFact(ctx, imagesBuilt, l.store.count())
	}
	r, err := l.newRound(ctx)
	var comparison *comparison
	if err == nil {
		comparison, err = r.prepare(ctx)
	}
	for _, kind := range kinds {
		build, failure := l.newBuild(kind), err
		if failure == nil {
			failure = r.addCandidate(ctx, comparison, build)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failure != nil {
			failures = errors.Join(failures, l.fail(ctx, build, failure))
		}
	}
	if err == nil {
		failures = errors.Join(failures, r.promote(ctx, comparison))
	}
	defer l.config.Log.Info("finished building")
	return errors.Join(failures, l.folder.prune(ctx, l.config.Keep, l.config.Inputs))
}

func (l *Learner) newBuild(kind Kind) Build {
	return Build{ID: uuid.NewString(), Date: time.Now(), Kind: kind, Split: l.config.HoldOut}
}

func (l *Learner) fail(ctx context.Context, build Build, failure error) error {
	l.metrics.builds.WithLabelValues(string(build.Kind), "failed").Inc()
	l.config.Log.Error("a build failed; the served model stays", "kind", build.Kind, "error", failure)
	build.Seconds, build.Outcome = secondsSince(build.Date), "failed: "+failure.Error()
	return l.folder.journal.add(ctx, build)
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// prepare gets the features, and the scores to beat.
func (r *round) prepare(ctx context.Context) (*comparison, error) {
	if len(r.classes) < 2 {
		return nil, fmt.Errorf("two classes need %d images to train on and %d held out, and of the %d images stored, only %q have that; "+
			"send more, or lower --min-images and --min-held-out",
			r.config.MinImages, r.config.MinHeldOut, len(r.all), r.classes)
	}
	images, err := setOf(r.training)
	if err != nil {
		return nil, err
	}
	if r.backbone, err = train.NewBackbone(r.config.From, images, r.config.Options...); err != nil {
		return nil, err
	}
	known, computed, err := r.features.fill(ctx, r.backbone, slices.Concat(r.training, r.heldOut))
	if err != nil {
		return nil, err
	}
	r.config.Log.Info("features are ready", "computed", computed, "reused", len(r.training)+len(r.heldOut)-computed)
	refused := func(e example) bool {
		if !known[e.id] {
			r.config.Log.Warn("skipped an image that the backbone cannot take; cnn inspect on the folder of images says why", "id", e.id, "class", e.label)
		}
		return !known[e.id]
	}
	r.training, r.heldOut = slices.DeleteFunc(r.training, refused), slices.DeleteFunc(r.heldOut, refused)
	if err := r.joinNearCopies(ctx); err != nil {
		return nil, err
	}
	if err := r.saveLabelling(ctx); err != nil {
		return nil, err
	}
	return r.newComparison(ctx)
}

// addCandidate builds, scores and registers one candidate.
func (r *round) addCandidate(ctx context.Context, c *comparison, build Build) error {
	model, err := r.fit(ctx, build, c.images)
	if err != nil {
		return err
	}
	scores, err := r.evaluate(ctx, c, model)
	if err != nil {
		return err
	}
	calibrateNovelty(model, scores.novelty)
	build.TrainImages, build.Outcome = model.History[len(model.History)-1].Images, "not promoted: the build was cut short"
	if build = r.scored(build, model.Labels, scores.now); build.Accuracy != nil {
		model.Scores = scores.now.Scores("held-out")
	}
	if err := r.folder.register(ctx, build, model); err != nil {
		return err
	}
	r.metrics.builds.WithLabelValues(string(build.Kind), "built").Inc()
	r.config.Log.Info("built", "kind", build.Kind, "id", build.ID, "accuracy", scores.now.Accuracy, "f1", scores.now.F1,
		"unscored_classes", len(build.Unscored), "seconds", secondsSince(build.Date))
	c.candidates = append(c.candidates, scoredModel{build.ID, build.Kind, model.Labels, scores})
	return nil
}

// scored completes a build's row. A mean that leaves out some of the model's classes would be read
// as if it covered them, so such a build has scores only class by class.
func (r *round) scored(build Build, classes []string, e *train.Evaluation) Build {
	build.Seconds, build.labelling, build.HeldOutImages = secondsSince(build.Date), r.labelling, e.Images
	build.Unscored = slices.DeleteFunc(slices.Clone(classes), func(class string) bool { return heldOutOf(e, class) > 0 })
	if e.Images > 0 {
		build.Evaluation = describe(e, build.Unscored)
	}
	if len(build.Unscored) == 0 {
		build.Accuracy, build.F1 = &e.Accuracy, &e.F1
	}
	return build
}

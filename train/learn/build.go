package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// mostFeatureValues bounds the features that a head is fitted to, at 1 GiB.
const mostFeatureValues = 1 << 28

// Build makes a candidate of each kind from the images stored so far, and promotes the one that
// beats the best, if any does. A candidate that fails is logged, and is not an error.
func (l *Learner) Build(ctx context.Context, kinds ...Kind) error {
	l.building.Lock()
	defer l.building.Unlock()
	l.config.Log.Info("building", "kinds", fmt.Sprint(kinds))
	var failures error
	if slices.Equal(kinds, l.config.Kinds) { // Noted first, or a build that kills the process would be due for ever.
		l.fresh.Store(0)
		failures = l.folder.journal.setFact(ctx, imagesBuilt, l.store.count())
	}
	r, err := l.newRound(ctx)
	var contest *contest
	if err == nil {
		contest, err = r.prepare(ctx)
	}
	for _, kind := range kinds {
		build, failure := l.newBuild(kind), err
		if failure == nil {
			failure = r.enter(ctx, contest, build)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failure != nil {
			failures = errors.Join(failures, l.fail(ctx, build, failure))
		}
	}
	if err == nil {
		failures = errors.Join(failures, r.promote(ctx, contest))
	}
	defer l.config.Log.Info("finished building")
	return errors.Join(failures, l.folder.prune(ctx, l.config.Keep))
}

func (l *Learner) newBuild(kind Kind) Build {
	return Build{ID: uuid.NewString(), Date: time.Now(), Kind: kind, Split: l.config.HoldOut}
}

func (l *Learner) fail(ctx context.Context, build Build, failure error) error {
	l.config.Log.Error("a build failed; the served model stays", "kind", build.Kind, "error", failure)
	build.Seconds, build.Outcome = secondsSince(build.Date), "failed: "+failure.Error()
	return l.folder.journal.add(ctx, build)
}

func secondsSince(start time.Time) float64 {
	return time.Since(start).Round(time.Millisecond).Seconds()
}

// prepare gets the features, and the scores to beat.
func (r *round) prepare(ctx context.Context) (*contest, error) {
	if len(r.classes) < 2 {
		return nil, fmt.Errorf("two classes need %d images to train on and %d held out, and of the %d images stored, only %q have that",
			r.config.MinImages, r.config.MinHeldOut, r.stored, r.classes)
	}
	images, err := setOf(r.training)
	if err != nil {
		return nil, err
	}
	if r.backbone, err = train.NewBackbone(r.config.From, images, r.config.Options...); err != nil {
		return nil, err
	}
	computed, err := r.features.fill(ctx, r.backbone, slices.Concat(r.training, r.heldOut))
	if err != nil {
		return nil, err
	}
	r.config.Log.Info("features are ready", "computed", computed, "reused", len(r.training)+len(r.heldOut)-computed)
	return r.newContest(ctx)
}

// enter builds, scores and shelves one candidate.
func (r *round) enter(ctx context.Context, c *contest, build Build) error {
	model, err := r.fit(ctx, build)
	if err != nil {
		return err
	}
	marks, err := r.mark(ctx, c, model)
	if err != nil {
		return err
	}
	build.TrainImages, build.Outcome = model.History[len(model.History)-1].Images, "not promoted: the build was cut short"
	if e := marks.now; e.Images > 0 {
		model.Scores = &nn.Scores{Split: "held-out", Images: e.Images, Accuracy: e.Accuracy, MeanClassAccuracy: e.MeanClassAccuracy, F1: e.F1}
	}
	if err := r.folder.shelve(ctx, r.scored(build, marks.now), model); err != nil {
		return err
	}
	r.config.Log.Info("built", "kind", build.Kind, "id", build.ID, "accuracy", marks.now.Accuracy, "f1", marks.now.F1, "seconds", secondsSince(build.Date))
	c.candidates = append(c.candidates, entrant{build.ID, build.Kind, model.Labels, marks})
	return nil
}

// scored completes a build's row.
func (r *round) scored(build Build, e *train.Evaluation) Build {
	build.Seconds, build.labelling = secondsSince(build.Date), r.labelling
	if e.Images > 0 {
		build.HeldOutImages, build.Accuracy, build.F1, build.Evaluation = e.Images, &e.Accuracy, &e.F1, describe(e)
	}
	return build
}

// fit starts from the backbone every time, so labels that have been corrected leave no trace.
func (r *round) fit(ctx context.Context, build Build) (*nn.Model, error) {
	images, err := setOf(r.training)
	if err != nil {
		return nil, err
	}
	examples := r.affordable()
	features := train.Features{Classes: images.Classes()}
	for _, e := range examples {
		features.Labels = append(features.Labels, slices.Index(features.Classes, e.label))
	}
	if features.Values, err = r.features.read(ctx, examples, r.backbone.Width()); err != nil {
		return nil, err
	}
	if build.Kind == CNN {
		return r.backbone.FineTune(ctx, features, images, append(slices.Clone(r.config.Options), train.HoldOut(0), train.Set("hashes", true))...)
	}
	fitHead, known := map[Kind]func(context.Context, train.Features) (*nn.Model, error){
		Linear: r.backbone.Linear, Tree: r.backbone.Tree, MLP: r.backbone.MLP,
	}[build.Kind]
	if !known {
		return nil, fmt.Errorf("there is no kind %q", build.Kind)
	}
	model, err := fitHead(ctx, features)
	if err != nil {
		return nil, err
	}
	for _, e := range examples {
		model.TrainedOn = append(model.TrainedOn, e.hashes[0])
	}
	model.History = append(model.History, nn.Run{
		Date: time.Now().UTC().Truncate(time.Second), Images: len(examples), Seconds: secondsSince(build.Date),
		Settings: fmt.Appendf(nil, `{"freeze":"backbone","head":%q}`, build.Kind),
	})
	return model, nil
}

// affordable is the training images, or as many of each class as there is room for the features of.
// They are in the order of their hashes, so the first are a random sample.
func (r *round) affordable() []example {
	room := mostFeatureValues / r.backbone.Width()
	if len(r.training) <= room {
		return r.training
	}
	taken := map[string]int{}
	return slices.DeleteFunc(slices.Clone(r.training), func(e example) bool {
		taken[e.label]++
		return taken[e.label] > max(room/len(r.classes), 1)
	})
}

// adopt makes a model that the user brought the best.
func (r *round) adopt(ctx context.Context, model *nn.Model) error {
	build := r.newBuild(Baseline)
	marks, err := r.mark(ctx, &contest{images: unseenBy(r.heldOut, model)}, model)
	if err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	build.TrainImages, build.Outcome = len(model.TrainedOn), "the baseline"
	r.config.Log.Info("the baseline is the best until it is beaten", "id", build.ID)
	return r.folder.shelve(ctx, r.scored(build, marks.now), model)
}

// classify gives a model's label for each image, from the features if they are all that it needs.
func (r *round) classify(ctx context.Context, model *nn.Model, examples []example) (labels []string, err error) {
	if r.backbone != nil && r.backbone.Carries(model) {
		values, err := r.features.read(ctx, examples, r.backbone.Width())
		if err != nil {
			return nil, err
		}
		return r.backbone.Classify(model, values)
	}
	predictor, err := infer.New(model, infer.Top(1))
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(examples, 128) {
		files := make([][]byte, len(chunk))
		for i, e := range chunk {
			if files[i], err = e.read(); err != nil {
				return nil, err
			}
		}
		for _, result := range predictor.PredictAll(ctx, files) {
			if result.Err != nil {
				return nil, result.Err
			}
			labels = append(labels, result.Label)
		}
	}
	return labels, nil
}

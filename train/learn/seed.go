package learn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/nn"
)

// seedTime dates the labels of a seed, so that any event corrects them and seeding again undoes nothing.
var seedTime = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// Seed stores images that the user already has, from all of the set's parts.
func (l *Learner) Seed(ctx context.Context, images *data.Set) error {
	const batchImages, batchBytes = 4096, 64 << 20
	if err := images.CheckOneClass("learning from events"); err != nil {
		return err
	}
	classes, skipped := images.Classes(), images.Skipped()
	for next := 0; next < images.Len() && ctx.Err() == nil; {
		var batch []stream.Arrival
		for size := 0; next < images.Len() && len(batch) < batchImages && size < batchBytes; next++ {
			file, err := images.Bytes(next)
			if size += len(file); err != nil {
				skipped = append(skipped, data.Skipped{File: images.Name(next), Reason: err.Error()})
				continue
			}
			image := stream.Labelled{ID: images.Name(next), Label: classes[images.Label(next)], Image: file}
			batch = append(batch, stream.Arrival{Labelled: image, Time: seedTime})
		}
		faults, changed, err := l.store.put(ctx, batch)
		if l.fresh.Add(int64(changed)); err != nil {
			return err
		}
		for i, fault := range faults {
			if fault != nil {
				skipped = append(skipped, data.Skipped{File: batch[i].ID, Reason: fault.Error()})
			}
		}
	}
	for _, file := range skipped {
		l.config.Log.Warn("skipped an image", "file", file.File, "reason", file.Reason)
	}
	l.config.Log.Info("seeded", "images", images.Len(), "skipped", len(skipped))
	return ctx.Err()
}

// SetBaseline makes a model the best, unless the folder has one already. Seed first: the labels that
// are stored now are taken as right, and the images that the model has not trained on are the first to be held out.
func (l *Learner) SetBaseline(ctx context.Context, model *nn.Model) error {
	l.building.Lock()
	defer l.building.Unlock()
	if pointer, err := infer.ReadPointer(l.config.Dir); err != nil {
		return err
	} else if pointer.Best != "" {
		l.config.Log.Info("the folder has a best model already, so the baseline is not used", "best", pointer.Best)
		return nil
	}
	if err := model.CheckOneClass("learning from events"); err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	if err := model.CheckClasses(model.Labels); err != nil { // Events name classes, which bare numbers may not match.
		return fmt.Errorf("the baseline: %w", err)
	}
	if len(model.TrainedOn) == 0 {
		l.config.Log.Warn("the baseline does not say which images it trained on, so it is taken to have seen none of these")
	}
	r, err := l.newRound(ctx)
	if err != nil {
		return err
	}
	var unseen []example // With no images, or none that it can read, it is the best without a score.
	if r.fingerprint(ctx, r.all, model.Preprocess) == nil {
		unseen = r.prints.unseenBy(model, r.all)
		if err := l.folder.journal.saveSides(ctx, r.sides.suit(r.all, unseen)); err != nil {
			return err
		}
		if r, err = l.newRound(ctx); err != nil {
			return err
		}
	}
	return r.adopt(ctx, model, slices.DeleteFunc(unseen, func(e example) bool { return !r.sides.holdsOut(e.id) }))
}

// adopt makes a model that the user brought the best, with its score on some images.
func (r *round) adopt(ctx context.Context, model *nn.Model, scoredOn []example) error {
	build := r.newBuild(Baseline)
	if err := r.saveLabelling(ctx); err != nil {
		return err
	}
	scores, err := r.evaluate(ctx, &comparison{images: scoredOn}, model)
	if err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	build.TrainImages, build.Outcome = len(model.TrainedOn), "the baseline"
	r.config.Log.Info("the baseline is the best until it is beaten", "id", build.ID)
	return r.folder.register(ctx, r.scored(build, model.Labels, scores.now), model)
}

package train

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// loop trains until the schedule is done, and leaves the weights and their scores in the run.
func (r *run) loop(ctx context.Context) error {
	r.clock.lastStep, r.clock.firstDone = time.Now(), r.state.Done
	r.clock.nextCheckpoint = r.began.Add(r.checkpointEvery)
	for r.state.Done < 1 {
		if err := r.epoch(ctx); err != nil {
			return err
		}
		if r.state.Done < 1 {
			if err := r.endEpoch(ctx); err != nil {
				return err
			}
		}
	}
	r.batches = keptLoader{} // The passes to come need its memory.
	if err := r.recomputeStatistics(ctx); err != nil {
		return err
	}
	if err := r.model.Write(io.Discard); err != nil { // No loss has been taken since the last step.
		return r.trainer.diverged("the weights are no longer numbers")
	}
	if r.state.Trial != nil {
		if err := r.judgeTrial(ctx); err != nil {
			return err
		}
	}
	if err := r.ensureNovelty(ctx); err != nil {
		return err
	}
	return r.endEpoch(ctx)
}

// epoch takes the steps that remain of the current epoch.
func (r *run) epoch(ctx context.Context) error {
	state := &r.state
	if err := r.considerFlips(ctx); err != nil {
		return err
	}
	if state.Batch == 0 {
		state.Stage = r.stageAt(state.Done)
	}
	loader, err := r.loader()
	if err != nil {
		return err
	}
	batches := loader.Batches()
	if batches > 1 && r.images.train.Len()%r.batch == 1 {
		batches-- // One image has no batch statistics. The shuffle leaves out another each epoch.
	}
	schedule := schedules[r.schedule]
	for batch, err := range loader.Epoch(ctx, len(state.Epochs), state.Batch) {
		if err != nil || batch.Number >= batches || state.Done >= 1 {
			return err
		}
		r.trainer.Rate = state.Stage.LR * schedule(state.Done)
		// At first the running statistics are a plain mean, so that they do not lag.
		r.trainer.plan.SetNormMomentum(max(0.1, 1/float32(r.trainer.steps+1)))
		loss, err := r.trainer.learn(batch, r.images.train)
		if err != nil {
			return err
		}
		state.Batch, state.Steps, state.unstored = batch.Number+1, r.trainer.steps, true
		state.Seen += len(batch.Whole)
		state.Correct += r.trainer.correct
		state.LossSum += loss * float64(len(batch.Whole))
		if err := r.advance(len(batch.Whole), r.epochs*batches); err != nil {
			return err
		}
		if r.hooks.Step != nil {
			r.hooks.Step(r.progress())
		}
		r.checkpointIfDue()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// keptLoader is a loader, and what it was made for.
type keptLoader struct {
	*data.Loader
	augment   string
	unflipped []int
}

// loader makes a new one only when the augmentation changes, since fresh batches cost a fault for each page.
func (r *run) loader() (*data.Loader, error) {
	augment, err := data.ParseAugment(r.state.Stage.Augment)
	if err != nil {
		return nil, err
	}
	isFlip := func(a data.Augmentation) bool { return a.String() == data.Flip().String() }
	if r.state.Flips && !slices.ContainsFunc(augment, isFlip) {
		augment = append(augment, data.Flip())
	}
	wanted := keptLoader{augment: data.FormatAugment(augment), unflipped: r.state.Unflipped}
	if r.batches.Loader == nil || r.batches.augment != wanted.augment || !slices.Equal(r.batches.unflipped, wanted.unflipped) {
		config := data.LoaderConfig{Batch: r.batch, Shuffle: true, Seed: r.seed, Augment: augment, Share: shareOf(r.ranks)}
		config.Unflipped = wanted.unflipped
		wanted.Loader, err = data.NewLoader(r.images.train, config)
		r.batches = wanted
	}
	return r.batches.Loader, err
}

// endEpoch records the epoch, with a score on the held-out images after each fifth of the run.
// Where that would take a good part of the time, only the last epoch has one.
func (r *run) endEpoch(ctx context.Context) error {
	state := &r.state
	progress := r.progress()
	epoch := nn.Epoch{Loss: progress.Loss, Accuracy: ratio(state.Correct, state.Seen), Seconds: state.Seconds}
	cheap := r.images.val.Len()*min(r.epochs, 5) <= r.images.train.Len()*r.epochs/2
	if fifths := int(5 * state.Done); fifths > state.FifthsScored && r.images.val.Len() > 0 && (cheap || state.Done >= 1) {
		if err := r.store(); err != nil {
			return err
		}
		if err := r.validate(ctx); err != nil {
			return err
		}
		state.FifthsScored, epoch.ValLoss, epoch.ValAccuracy = fifths, r.scores.loss, r.scores.Accuracy
		epoch.ValMeanAveragePrecision = r.scores.MeanAveragePrecision
	}
	state.Epochs, state.position = append(state.Epochs, epoch), position{}
	if r.hooks.Epoch != nil {
		r.hooks.Epoch(progress, epoch)
	}
	r.clock.lastStep = time.Now()
	return nil
}

// store brings the model up to date with the trainer.
func (r *run) store() (err error) {
	if r.state.unstored {
		err = r.trainer.Store()
		r.state.unstored = err != nil
	}
	return err
}

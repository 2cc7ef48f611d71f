package train

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// clock is the loop's timekeeping. Only under a time budget does it affect the weights.
type clock struct {
	earlier        time.Duration // spent before the run was resumed
	lastStep       time.Time
	nextCheckpoint time.Time
	stepping       time.Duration // spent in steps since this process joined the run
	images         int           // in those steps
	firstDone      float64       // the share that was done before them
}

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
	if err := r.settleStatistics(ctx); err != nil {
		return err
	}
	if err := r.model.Write(io.Discard); err != nil { // No loss has been taken since the last step.
		return r.trainer.diverged("the weights are no longer numbers")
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
		r.trainer.plan.NormMomentum = max(0.1, 1/float32(r.trainer.steps+1))
		loss, err := r.trainer.learn(batch)
		if err != nil {
			return err
		}
		state.Batch, state.Steps, state.unstored = batch.Number+1, r.trainer.steps, true
		state.Seen, state.Correct = state.Seen+len(batch.Whole), state.Correct+r.trainer.correct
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

func (r *run) loader() (*data.Loader, error) {
	augment, err := data.ParseAugment(r.state.Stage.Augment)
	if err != nil {
		return nil, err
	}
	isFlip := func(a data.Augmentation) bool { return a.String() == data.Flip().String() }
	if r.state.Flips && !slices.ContainsFunc(augment, isFlip) {
		augment = append(augment, data.Flip())
	}
	return data.NewLoader(r.images.train, data.LoaderConfig{Batch: r.batch, Shuffle: true, Seed: r.seed, Augment: augment, Share: shareOf(r.ranks)})
}

// advance moves the schedule on by one step of the given number, or further if time is short.
func (r *run) advance(images, steps int) (err error) {
	state, clock, now := &r.state, &r.clock, time.Now()
	took := now.Sub(clock.lastStep)
	clock.lastStep, clock.stepping, clock.images = now, clock.stepping+took, clock.images+images
	state.Seconds += took.Seconds()
	done := float64(state.Steps) / float64(steps)
	if r.time > 0 {
		// A forward pass takes under half of a training step's time, or most of one over frozen layers.
		forwardPasses := float64(r.images.val.Len() + r.statisticsImages())
		reserve := time.Duration(0.6*forwardPasses/float64(clock.images)*float64(clock.stepping)) + r.time/50
		left := max(r.time-r.elapsed()-reserve, 0)
		done = max(done, 1-(1-state.Done)*left.Seconds()/(left+took+1).Seconds())
		done, err = leaders(r.ranks, done) // One clock must decide for all.
	}
	state.Done = done
	return err
}

func (r *run) progress() Progress {
	state, clock := &r.state, &r.clock
	p := Progress{Epoch: len(state.Epochs) + 1, Done: state.Done, Loss: state.LossSum / float64(max(state.Seen, 1))}
	if gained := state.Done - clock.firstDone; gained > 0 && clock.stepping > 0 {
		p.ImagesPerSecond = float64(clock.images) / clock.stepping.Seconds()
		p.Left = time.Duration(float64(clock.stepping) * (1 - state.Done) / gained)
	}
	return p
}

// endEpoch records the epoch, with a score on the held-out images after each fifth of the run.
// Where that would take a good part of the time, only the last epoch has one.
func (r *run) endEpoch(ctx context.Context) error {
	state := &r.state
	progress := r.progress()
	epoch := nn.Epoch{Loss: progress.Loss, Accuracy: ratio(state.Correct, state.Seen), Seconds: state.Seconds}
	cheap := r.images.val.Len()*min(r.epochs, 5) <= r.images.train.Len()*r.epochs/2
	if fifths := int(5 * state.Done); fifths > state.FifthsScored && r.images.val.Len() > 0 && (cheap || state.Done >= 1) {
		r.store()
		if err := r.validate(ctx); err != nil {
			return err
		}
		state.FifthsScored, epoch.ValLoss, epoch.ValAccuracy = fifths, r.scores.loss, r.scores.Accuracy
	}
	state.Epochs, state.position = append(state.Epochs, epoch), position{}
	if r.hooks.Epoch != nil {
		r.hooks.Epoch(progress, epoch)
	}
	r.clock.lastStep = time.Now()
	return nil
}

// store brings the model up to date with the trainer.
func (r *run) store() {
	if r.state.unstored {
		r.trainer.Store()
		r.state.unstored = false
	}
}

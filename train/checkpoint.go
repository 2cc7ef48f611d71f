package train

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// checkpointFormat is the version of [state] that this release writes, and the newest that it reads.
// Format 1 has the same fields but another split, so a run that began in it stays in it.
const checkpointFormat = 2

// state is what a run needs, besides its weights and its optimiser's moments, to go on after a
// break. Every random choice follows from the seed and these counters.
type state struct {
	Format   int      `json:"format"`
	Identity identity `json:"identity"`

	HeadFitted   bool       `json:"head_fitted"`
	Trial        *headScore `json:"trial,omitempty"` // what the upper layers must beat, if they are on trial
	Steps        int        `json:"steps"`
	Done         float64    `json:"done"` // the share of the schedule
	Epochs       []nn.Epoch `json:"epochs"`
	Stage        stage      `json:"stage"`
	Flips        bool       `json:"flips"`
	Unflipped    []int      `json:"unflipped,omitempty"` // the classes that get none
	FlipsTried   int        `json:"flips_tried"`         // the last tenth of the run in which they were
	FifthsScored int        `json:"fifths_scored"`
	Recomputed   bool       `json:"settled"`           // the norms have their final statistics
	Lessons      *lessons   `json:"lessons,omitempty"` // of a run with a teacher
	position

	unstored bool                 // the trainer is ahead of the model
	moments  map[string][]float32 // from a checkpoint, until the trainer has them
}

// position is how far the current epoch is.
type position struct {
	Batch   int     `json:"batch"` // the next to take
	Seen    int     `json:"seen"`
	Correct int     `json:"correct"`
	LossSum float64 `json:"loss_sum"`
	Seconds float64 `json:"seconds"`
}

// eachMoment visits the optimiser's tensors, under their names in a checkpoint.
func (t *Trainer) eachMoment(visit func(name string, slot backend.Slot, param *graph.Param)) {
	for i, param := range t.plan.Params() {
		visit(param.Name+".moment1", backend.Moment1, param)
		if t.settings.optimizer != "sgd" && !t.rates[i].Muon {
			visit(param.Name+".moment2", backend.Moment2, param)
		}
	}
}

// saveCheckpoint needs no word with the other ranks, since all have the same state after each step.
func (r *run) saveCheckpoint() (err error) {
	if r.ranks.Rank() > 0 {
		return nil
	}
	if err := r.store(); err != nil {
		return err
	}
	model := r.record()
	model.Scores = nil // They are of earlier weights.
	if !r.keepsFeatures() {
		model.Novelty = nil // Its threshold is yet to be set.
	}
	if model.Checkpoint, err = json.Marshal(r.state); err != nil {
		return err
	}
	if r.state.Steps > 0 {
		model.Optimiser = map[string][]float32{}
		r.trainer.eachMoment(func(name string, slot backend.Slot, param *graph.Param) {
			if err == nil {
				model.Optimiser[name], err = r.trainer.plan.Get(slot, param)
			}
		})
	}
	if r.teaching != nil {
		r.teaching.saveAnswers(model)
	}
	if err == nil {
		err = model.Save(r.checkpointPath)
	}
	if err != nil {
		return err
	}
	r.savedSteps = new(r.state.Steps)
	return nil
}

// checkpointIfDue saves the run from time to time. A failure, such as a full disk, leaves the last
// checkpoint in place, and is no reason to throw away the weights in memory.
func (r *run) checkpointIfDue() {
	if r.checkpointPath == "" || r.clock.lastStep.Before(r.clock.nextCheckpoint) {
		return
	}
	began := time.Now()
	if err := r.saveCheckpoint(); err != nil {
		r.hooks.notef("No checkpoint was saved, and training goes on: %v", err)
	}
	pause := r.checkpointEvery
	if !r.given["checkpoint-every"] {
		pause = max(pause, 30*time.Since(began)) // A large model on a slow disk still mostly trains.
	}
	r.clock.nextCheckpoint = time.Now().Add(pause)
}

// Interrupted is the error of a run whose context ended, and which has saved a checkpoint.
type Interrupted struct {
	Checkpoint string
	Err        error // the context's
}

func (e *Interrupted) Error() string { return "interrupted; the run is saved in " + e.Checkpoint }

func (e *Interrupted) Unwrap() error { return e.Err }

// stopped saves what an interrupted run has learnt, and returns the error to report.
func (r *run) stopped(ctx context.Context, err error) error {
	cause := ctx.Err()
	if cause == nil && errors.Is(err, context.Canceled) { // It was another rank's context.
		cause = context.Canceled
	}
	switch {
	case r.checkpointPath == "" || !r.started:
	case errors.Is(err, ErrDiverged):
		return r.adviseOnCheckpoint(err)
	case cause != nil && (r.state.Steps > 0 || r.state.HeadFitted || r.teaching != nil && len(r.teaching.Answered) > 0):
		if failure := r.saveCheckpoint(); failure != nil {
			return fmt.Errorf("%w, and no checkpoint was saved: %w", cause, failure)
		}
		return &Interrupted{r.checkpointPath, cause}
	}
	return err
}

// adviseOnCheckpoint adds to a diverged run's error whether its checkpoint is of use. Weights are known to be
// good only once the step after them has had a sane loss.
func (r *run) adviseOnCheckpoint(err error) error {
	switch {
	case r.savedSteps == nil:
		return err
	case *r.savedSteps < r.state.Steps:
		return fmt.Errorf("%w; the last good checkpoint is %s", err, r.checkpointPath)
	default:
		return fmt.Errorf("%w; the checkpoint %s holds these same weights", err, r.checkpointPath)
	}
}

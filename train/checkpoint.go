package train

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/nn"
)

// checkpointFormat is the version of [state] that this release writes, and the newest that it reads.
const checkpointFormat = 1

// state is what a run needs, besides its weights and its optimiser's moments, to go on after a
// break. Every random choice follows from the seed and these counters.
type state struct {
	Format   int      `json:"format"`
	Identity identity `json:"identity"`

	HeadFitted   bool       `json:"head_fitted"`
	Steps        int        `json:"steps"`
	Done         float64    `json:"done"` // the share of the schedule
	Epochs       []nn.Epoch `json:"epochs"`
	Stage        stage      `json:"stage"`
	Flips        bool       `json:"flips"`
	FlipsTried   int        `json:"flips_tried"` // the last tenth of the run in which they were
	FifthsScored int        `json:"fifths_scored"`
	Settled      bool       `json:"settled"` // the norms have their final statistics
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

// identity is all that decides a run's result.
type identity struct {
	Settings json.RawMessage `json:"settings"`
	Start    string          `json:"start"` // a digest of the first model
	Classes  []string        `json:"classes"`
	Train    imagesDigest    `json:"train"`
	Val      imagesDigest    `json:"val"`
}

type imagesDigest struct {
	Count  int    `json:"count"`
	Digest string `json:"digest"`
}

func digestImages(images *data.Set) imagesDigest {
	labels := make([]int, images.Len())
	for i := range labels {
		labels[i] = images.Label(i)
	}
	return imagesDigest{images.Len(), digest(fmt.Append(nil, images.Hashes(), labels))}
}

func digest(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

func (r *run) identify() (identity, error) {
	settings, err := r.settings.record()
	if err != nil || r.checkpointPath == "" && r.ranks.Size() == 1 {
		return identity{Settings: settings}, err
	}
	start, err := json.Marshal([]any{r.model.Nodes(), r.model.Preprocess, r.model.Version()})
	return identity{settings, digest(start), r.model.Labels, digestImages(r.images.train), digestImages(r.images.val)}, err
}

// changesSince lists, for people, how a run differs from an earlier one.
func (now identity) changesSince(then identity) (changes []string) {
	if !slices.Equal(then.Classes, now.Classes) {
		changes = append(changes, "the classes changed")
	}
	for name, pair := range map[string][2]imagesDigest{"training": {then.Train, now.Train}, "held-out": {then.Val, now.Val}} {
		if pair[0] != pair[1] {
			changes = append(changes, fmt.Sprintf("the %s images changed (%d then, %d now)", name, pair[0].Count, pair[1].Count))
		}
	}
	var before, after map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(then.Settings, &before), json.Unmarshal(now.Settings, &after)); err != nil {
		return append(changes, "its settings cannot be read")
	}
	all := maps.Clone(after)
	maps.Copy(all, before)
	for name := range all {
		was, is := cmp.Or(string(before[name]), "unset"), cmp.Or(string(after[name]), "unset")
		if was != is {
			changes = append(changes, fmt.Sprintf("--%s was %s and is now %s", name, was, is))
		}
	}
	if len(changes) == 0 && then.Start != now.Start {
		changes = append(changes, "the network or the model that it started from changed")
	}
	slices.Sort(changes)
	return changes
}

// restore starts the run's state, from the checkpoint if the run resumes.
func (r *run) restore() error {
	identity, err := r.identify()
	r.state = state{Format: checkpointFormat, Identity: identity, HeadFitted: r.state.HeadFitted}
	if err == nil {
		err = r.agreeOnStart(identity)
	}
	if err != nil || !r.resume {
		return err
	}
	if r.checkpointPath == "" {
		return errors.New("resuming needs the path of a checkpoint")
	}
	saved, err := r.loadCheckpoint()
	if errors.Is(err, fs.ErrNotExist) {
		r.hooks.notef("There is no checkpoint at %s, so the run starts from the beginning.", r.checkpointPath)
		return nil
	}
	if err == nil {
		err = r.adopt(saved)
	}
	if err != nil {
		return fmt.Errorf("cannot resume from %s: %w; leave out --resume to start again", r.checkpointPath, err)
	}
	r.hooks.notef("Resuming from %s, %.0f%% of the way through.", r.checkpointPath, 100*r.state.Done)
	return nil
}

// loadCheckpoint has rank 0 read for all, so that the hosts need no common disk.
func (r *run) loadCheckpoint() (*nn.Model, error) {
	if r.ranks.Size() == 1 {
		return nn.Load(r.checkpointPath)
	}
	var file bytes.Buffer
	if r.ranks.Rank() == 0 {
		saved, err := nn.Load(r.checkpointPath)
		if err == nil {
			err = saved.Write(&file)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	content, err := r.ranks.Broadcast(file.Bytes())
	if err != nil || len(content) == 0 {
		return nil, cmp.Or(err, fs.ErrNotExist)
	}
	return nn.Read(bytes.NewReader(content), int64(len(content)))
}

func (r *run) adopt(saved *nn.Model) error {
	var old state
	err := json.Unmarshal(saved.Checkpoint, &old)
	switch {
	case old.Format > checkpointFormat:
		return errors.New("a newer release of cnn wrote it")
	case err != nil || len(saved.History) == 0 || min(old.Steps, old.Batch) < 0 || old.Done < 0:
		return errors.New("it is a model, but not a checkpoint")
	}
	if changes := r.state.Identity.changesSince(old.Identity); len(changes) > 0 {
		return errors.New(strings.Join(changes, "; "))
	}
	last := len(saved.History) - 1
	r.clock.earlier = time.Duration(saved.History[last].Seconds * float64(time.Second))
	r.state, r.state.moments = old, saved.Optimiser
	saved.History, saved.Scores, saved.Optimiser, saved.Checkpoint = saved.History[:last], nil, nil, nil
	saved.TrainedOn, r.model = r.model.TrainedOn, saved
	return nil
}

// eachMoment visits the optimiser's tensors, under their names in a checkpoint.
func (t *Trainer) eachMoment(visit func(name string, slot engine.Slot, param *engine.Param)) {
	for _, param := range t.plan.Params() {
		visit(param.Name+".moment1", engine.Moment1, param)
		if t.settings.optimizer == "adamw" {
			visit(param.Name+".moment2", engine.Moment2, param)
		}
	}
}

func (r *run) restoreOptimiser() (err error) {
	if r.trainer.steps = r.state.Steps; r.state.Steps == 0 {
		return nil
	}
	r.trainer.eachMoment(func(name string, slot engine.Slot, param *engine.Param) {
		if failure := r.trainer.plan.Set(slot, param, r.state.moments[name]); failure != nil {
			err = fmt.Errorf("cannot resume from %s: its %s is damaged: %w", r.checkpointPath, name, failure)
		}
	})
	r.state.moments = nil
	return err
}

// saveCheckpoint needs no word with the other ranks, since all have the same state after each step.
func (r *run) saveCheckpoint() (err error) {
	if r.ranks.Rank() > 0 {
		return nil
	}
	r.store()
	model := r.record()
	model.Scores = nil // They are of earlier weights.
	if model.Checkpoint, err = json.Marshal(r.state); err != nil {
		return err
	}
	if r.state.Steps > 0 {
		model.Optimiser = map[string][]float32{}
		r.trainer.eachMoment(func(name string, slot engine.Slot, param *engine.Param) {
			model.Optimiser[name] = r.trainer.plan.Get(slot, param)
		})
	}
	return model.Save(r.checkpointPath)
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
	case errors.Is(err, ErrDiverged) && exists(r.checkpointPath):
		return fmt.Errorf("%w; the last good checkpoint is %s", err, r.checkpointPath)
	case cause != nil && !errors.Is(err, ErrDiverged) && (r.state.Steps > 0 || r.state.HeadFitted):
		if failure := r.saveCheckpoint(); failure != nil {
			return fmt.Errorf("%w, and no checkpoint was saved: %w", cause, failure)
		}
		return &Interrupted{r.checkpointPath, cause}
	}
	return err
}

package train

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// savedRun is a checkpoint as it was read.
type savedRun struct {
	model *nn.Model
	state state
}

// findCheckpoint reads the checkpoint if the run resumes. It comes before the images, since it says
// how they were read and split.
func (r *run) findCheckpoint() error {
	if !r.resume {
		return nil
	}
	if r.checkpointPath == "" {
		return errors.New("resuming needs the path of a checkpoint")
	}
	model, err := r.loadCheckpoint()
	if errors.Is(err, fs.ErrNotExist) {
		r.hooks.notef("There is no checkpoint at %s, so the run starts from the beginning.", r.checkpointPath)
		return nil
	}
	if err != nil {
		return r.cannotResume(err)
	}
	var old state
	err = json.Unmarshal(model.Checkpoint, &old)
	switch {
	case old.Format > checkpointFormat:
		return r.cannotResume(errors.New("a newer release of cnn wrote it"))
	case err != nil || len(model.History) == 0 || min(old.Steps, old.Batch) < 0 || old.Done < 0:
		return r.cannotResume(errors.New("it is a model, but not a checkpoint"))
	}
	r.saved = &savedRun{model, old}
	suggest(r.settings, "channels", &r.channels, model.Input().C) // Whether faint colour counts can depend on the decoder.
	r.given["channels"] = true
	return nil
}

func (r *run) cannotResume(err error) error {
	return setting.Errorf("cannot resume from %s: %w; leave out %s to start again", r.checkpointPath, err, setting.Name("resume"))
}

// resumesFormat1 reports whether the run must split its images as the release that began it did.
func (r *run) resumesFormat1() bool { return r.saved != nil && r.saved.state.Format == 1 }

// takeSavedPreprocess has a resumed run read images as it began to, whatever this release would
// infer from them. Other settings or images are still refused, by their identity.
func (r *run) takeSavedPreprocess() {
	if r.saved == nil || r.saved.model.Input() != r.model.Input() {
		return
	}
	if used := r.profile.Range16; r.resumesFormat1() && used != (data.Range16{}) {
		topByte := data.Range16{White: math.MaxUint16} // With no range, narrow images would be refused.
		if r.saved.model.Preprocess.Range16 = topByte; used != topByte {
			r.hooks.notef("The checkpoint's run reads only the top byte of 16-bit values, and these lie within %v. "+
				"To learn from all their detail, start again rather than resume.", used)
		}
	}
	r.model.Preprocess = r.saved.model.Preprocess
}

// takeSavedArchitecture keeps a resumed run's choice of network, which depends on the release and on how
// images are read. Its other defaults go by the network's name.
func (r *run) takeSavedArchitecture() {
	inferable := []string{digitNet, photoNet, greyNet, plainPhotoNet}
	if r.saved != nil && slices.Contains(inferable, r.saved.model.Architecture) {
		r.arch = r.saved.model.Architecture
	}
}

// restore starts the run's state, from the checkpoint if the run resumes.
func (r *run) restore() error {
	identity, err := r.identify()
	r.state = state{Format: checkpointFormat, Identity: identity, HeadFitted: r.state.HeadFitted}
	if err == nil {
		err = r.agreeOnStart(identity)
	}
	if err != nil || r.saved == nil {
		return err
	}
	if changes := identity.changesSince(r.saved.state.Identity); len(changes) > 0 {
		all := changes[0]
		for _, change := range changes[1:] {
			all = fmt.Errorf("%w; %w", all, change)
		}
		return r.cannotResume(all)
	}
	r.adopt(r.saved.model, r.saved.state)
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

func (r *run) adopt(saved *nn.Model, old state) {
	last := len(saved.History) - 1
	r.clock.earlier = time.Duration(saved.History[last].Seconds * float64(time.Second))
	r.state, r.savedSteps = old, &old.Steps
	r.state.moments = saved.Optimiser
	saved.History, saved.Scores, saved.Optimiser, saved.Checkpoint = saved.History[:last], nil, nil, nil
	r.trial.fallback = r.model
	saved.Seen, r.model = r.model.Seen, saved
}

func (r *run) restoreOptimiser() (err error) {
	if r.trainer.steps = r.state.Steps; r.state.Steps == 0 {
		return nil
	}
	r.trainer.eachMoment(func(name string, slot backend.Slot, param *graph.Param) {
		if failure := r.trainer.plan.Set(slot, param, r.state.moments[name]); failure != nil {
			err = fmt.Errorf("cannot resume from %s: its %s is damaged: %w", r.checkpointPath, name, failure)
		}
	})
	r.state.moments = nil
	return err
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
	want := setTargets(images)
	content := fmt.Append(nil, images.Hashes(), want.classes)
	if images.MultiLabel() {
		content = fmt.Append(content, want.labels)
	}
	return imagesDigest{images.Len(), digest(content)}
}

func digest(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

func (r *run) identify() (identity, error) {
	settings, err := r.settings.record()
	if err != nil || r.checkpointPath == "" && r.ranks.Size() == 1 {
		return identity{Settings: settings}, err
	}
	pre := r.model.Preprocess
	if r.resumesFormat1() {
		pre.Range16 = data.Range16{} // That format had none.
	}
	start, err := json.Marshal([]any{r.model.Nodes(), pre, r.model.Version()})
	return identity{settings, digest(start), r.model.Labels, digestImages(r.images.train), digestImages(r.images.val)}, err
}

// changesSince lists, for people, how a run differs from an earlier one.
func (now identity) changesSince(then identity) (changes []error) {
	if !slices.Equal(then.Classes, now.Classes) {
		changes = append(changes, errors.New("the classes changed"))
	}
	for name, pair := range map[string][2]imagesDigest{"training": {then.Train, now.Train}, "held-out": {then.Val, now.Val}} {
		if pair[0] != pair[1] {
			changes = append(changes, fmt.Errorf("the %s images changed (%d then, %d now)", name, pair[0].Count, pair[1].Count))
		}
	}
	var before, after map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal(then.Settings, &before), json.Unmarshal(now.Settings, &after)); err != nil {
		return append(changes, errors.New("its settings cannot be read"))
	}
	all := maps.Clone(after)
	maps.Copy(all, before)
	for name := range all {
		was, is := cmp.Or(string(before[name]), "unset"), cmp.Or(string(after[name]), "unset")
		if was != is {
			changes = append(changes, setting.Errorf("%s was %s and is now %s", setting.Name(name), was, is))
		}
	}
	if len(changes) == 0 && then.Start != now.Start {
		changes = append(changes, errors.New("the network or the model that it started from changed"))
	}
	slices.SortFunc(changes, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return changes
}

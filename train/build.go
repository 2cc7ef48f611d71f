package train

import (
	"context"
	"errors"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// This file has the two ways in which a run gets its model.

// buildNew takes the profile, and gives the run a model with random weights. network may be nil, as in [Fit].
func (r *run) buildNew(ctx context.Context, network nn.Layer, classes []string) error {
	if r.freeze != nn.None {
		return &SettingError{"freeze", r.freeze, errors.New("a new network has nothing worth keeping; fine-tune a trained one")}
	}
	designed, _ := network.(nn.Architecture)
	var err error
	if network == nil {
		designed, err = r.chooseArchitecture(ctx)
		network = designed
	} else {
		r.arch = designed.Name
		r.takeProfile(r.scratchInput(largePhotos, designed.Input))
	}
	if err != nil {
		return err
	}
	pre := r.scratchInput(r.profile, designed.Input)
	model, err := nn.Build(network, pre, classes, nn.Seed(r.seed), nn.Initialise(nn.Init(r.init)))
	if err != nil {
		return err
	}
	r.model, model.Architecture = model, designed.Name
	return nil
}

// adapt gives the run a copy of a trained model, for other classes and images.
func (r *run) adapt(from *nn.Model, classes []string, pre data.Preprocess) error {
	model, changes, err := from.Adapt(classes, pre, r.seed)
	for _, note := range changes.Notes {
		r.hooks.notef("%s", note)
	}
	r.gainsColour = r.channels > from.Input().C
	r.model, r.pretrained, r.kept = model, true, changes.Kept
	r.forgetOtherKind(from)
	return err
}

// refuseScratchSettings reports a setting that only buildNew heeds.
func (s *settings) refuseScratchSettings() error {
	for name, value := range map[string]string{"arch": s.arch, "init": s.init, "scale": s.scale} {
		if value != "" {
			return &SettingError{name, value, errors.New("in fine-tuning, the source model decides this")}
		}
	}
	return nil
}

// Package train teaches networks to label images, and scores them.
//
// [Fit] trains a new network, [FineTune] adapts a trained one, and [Distill] has a small one learn from it.
// All choose whatever the options leave unsaid from the data, hold some images out, and return a model that
// records its settings and its scores on those images. The last epoch's weights are the result: no score picks them.
// [Evaluate] scores a model on other images. Images that are [data.Set.MultiLabel] give a multi-label model.
package train

import (
	"context"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// Fit trains a network from random weights. If network is nil, the setting arch names it, or else
// one is chosen to suit the images.
func Fit(ctx context.Context, network nn.Layer, images *data.Set, options ...Option) (*nn.Model, error) {
	return train(ctx, images, options, func(r *run) error { return r.buildNew(ctx, network, r.chosen.Classes()) })
}

// chooseArchitecture takes the profile, and gives the network that the settings name or the images suggest.
func (r *run) chooseArchitecture(ctx context.Context) (designed nn.Architecture, err error) {
	suggest(r.settings, "arch", &r.arch, photoNet)
	if designed, err = zoo.Architecture(r.arch); err != nil {
		return designed, &SettingError{"arch", r.arch, err}
	}
	if strings.EqualFold(r.arch, "zoo/"+designed.Name) {
		r.hooks.notef("This starts from random weights; cnn finetune starts from the trained ones of %s, if the zoo has them.", r.arch)
		r.arch = designed.Name // The defaults go by this name.
	}
	r.takeProfile(r.scratchInput(largePhotos, designed.Input))
	if r.given["arch"] {
		return designed, nil
	}
	if err := r.suggestArchitecture(ctx); err != nil {
		return designed, err
	}
	r.takeSavedArchitecture()
	return zoo.Architecture(r.arch)
}

// FineTune makes a model for the images' classes from a trained one, which it leaves unchanged.
// It first fits the head to features from one pass over the images, then trains the layers below
// at lower rates. With [Freeze]([nn.Backbone]) and no augmentation it stops after the head.
//
// If from is nil, a backbone of the zoo is chosen to suit the images and the time that they will take, and
// downloaded if need be. The training images then decide whether any layer below the head learns.
func FineTune(ctx context.Context, from *nn.Model, images *data.Set, options ...Option) (*nn.Model, error) {
	return train(ctx, images, options, func(r *run) (err error) {
		if err := r.refuseScratchSettings(); err != nil {
			return err
		}
		if from != nil {
			r.takeProfile(r.transferInput(largePhotos, from))
		} else if from, err = r.chooseSource(ctx); err != nil {
			return err
		}
		r.noteDroppedClasses(from)
		return r.adapt(from, r.chosen.Classes(), r.transferInput(r.profile, from))
	})
}

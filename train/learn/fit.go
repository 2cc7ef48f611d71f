package learn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// mostFeatureValues bounds the features that a head is fitted to, at 1 GiB.
const mostFeatureValues = 1 << 28

// fit starts from the backbone every time, so labels that have been corrected leave no trace.
func (r *round) fit(ctx context.Context, build Build, scoredOn []example) (*nn.Model, error) {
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
	seenAfter := func(trainedOn []example) data.Seen {
		return r.config.From.After(r.prints.subset(trainedOn), r.prints.subset(scoredOn))
	}
	if build.Kind == CNN {
		model, err := r.backbone.FineTune(ctx, features, images, append(slices.Clone(r.config.Options), train.HoldOut(0))...)
		if err == nil {
			model.Seen = seenAfter(r.training)
		}
		return model, err
	}
	if build.Kind == Student {
		model, err := r.fitStudent(ctx, examples, features)
		if err == nil { // It remembers the unlabelled images already.
			model.Seen = model.After(r.prints.subset(examples), r.prints.subset(scoredOn))
		}
		return model, err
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
	model.Seen = seenAfter(examples)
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

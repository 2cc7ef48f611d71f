package report

import (
	"context"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// addFaults looks through all of the images for wrong labels and for duplicates.
func (p *page) addFaults(ctx context.Context) error {
	images, err := p.prepareAll(ctx)
	if err != nil {
		return err
	}
	p.Skipped = images.Skipped()
	if p.addDuplicates(images); images.MultiLabel() { // The search takes one class for each image.
		return nil
	}
	return p.addSuspects(ctx, images)
}

func (p *page) prepareAll(ctx context.Context) (*data.Set, error) {
	images, err := p.allImages()
	if err != nil {
		return nil, err
	}
	config := data.PrepareConfig{CacheBytes: limit.CacheBytes() / 4, Earlier: []*data.Set{p.Prepared}}
	if p.Scores != nil {
		config.Earlier = append(config.Earlier, p.Scores.Scored)
	}
	if p.Hooks.Working != nil {
		config.Progress = func(done, total int) { p.Hooks.Working("Reading images to check their labels", done, total) }
	}
	return images.Prepare(ctx, p.Model.Preprocess, config)
}

func (p *page) addSuspects(ctx context.Context, images *data.Set) (err error) {
	mostChecked := int(limit.CacheBytes() >> 13) // Their features take up to 8 KiB each.
	judges, runs := []*nn.Model{p.Model}, p.Model.History
	if p.Source != nil && len(runs) > 0 && len(runs[len(runs)-1].Epochs) > 0 { // With no epochs, the two have the same features.
		source, _, err := p.Source.Adapt(p.Model.Labels, p.Model.Preprocess, 0)
		if err != nil {
			return err
		}
		judges = append(judges, source)
	}
	if images.Len() > mostChecked {
		images, _ = images.PerClass(max(mostChecked/len(images.Classes()), 2), 0)
	}
	if p.Suspects, err = train.FindSuspects(ctx, judges, images, train.FeaturesFrom(p.Scores), train.Observe(p.Hooks)); err != nil {
		return err
	}
	p.Checked = images.Len()
	for _, suspect := range first(mostCards, p.Suspects) {
		shown, _ := newCard(images, suspect.Index, data.Preprocess{})
		shown.Other = suspect.LooksLike
		p.SuspectCards = append(p.SuspectCards, shown)
	}
	return nil
}

// allImages gives the images of the model's classes as one set.
func (p *page) allImages() (images *data.Set, err error) {
	if images = p.Images; p.Elsewhere != nil {
		var examples []data.Example
		add := func(set *data.Set, part data.Part) {
			for i := range set.Len() {
				read := func() ([]byte, error) { return set.Bytes(i) }
				example := data.Example{Name: set.Name(i), Classes: set.LabelNames(i), Part: part, Read: read}
				if !set.MultiLabel() {
					example.Class, example.Classes = example.Classes[0], nil
				}
				examples = append(examples, example)
			}
		}
		add(images.Only(data.Train), data.Train)
		add(p.Elsewhere.ForEvaluation(), data.Validation)
		if images, err = data.New(examples); err != nil {
			return nil, err
		}
	}
	return only(images, p.Model.Labels), nil
}

// only drops the images of other classes than these.
func only(images *data.Set, classes []string) *data.Set {
	known := func(class string) bool { return classname.Index(classes, class) >= 0 }
	kept, _ := images.Exclude(slices.DeleteFunc(images.Classes(), known)...) // They are its own classes.
	return kept
}

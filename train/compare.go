package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// Comparison sets several models side by side.
type Comparison struct {
	Evaluations []*Evaluation // one for each model, all of the same images in the same order
	Changes     []*Change     // from the first model to each of the others
	Unshared    []string      // classes whose images were left out, since only some of the models know them
}

// Compare scores models on the images that none of them trained on, and says how each differs from
// the first. It reads the images and the options as [Evaluate] does. An error counts the models from 1.
func Compare(ctx context.Context, models []*nn.Model, images *data.Set, options ...Option) (*Comparison, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if len(models) < 2 || slices.Contains(models, nil) || images == nil {
		return nil, errors.New("a comparison needs two models or more, and images")
	}
	if slices.ContainsFunc(models, func(m *nn.Model) bool { return m.MultiLabel != models[0].MultiLabel }) {
		return nil, errors.New("only some of the models are multi-label, so their scores mean different things; evaluate each by itself")
	}
	if images, err = images.Exclude(s.exclude...); err != nil {
		return nil, err
	}
	c := &Comparison{Unshared: unsharedClasses(models, images.Classes())}
	s.exclude = c.Unshared
	all, unseen := make([]*data.Set, len(models)), make([]*data.Set, len(models))
	for i, model := range models {
		if all[i], unseen[i], err = s.imagesToScore(ctx, model, images); err != nil {
			return nil, fmt.Errorf("model %d: %w", i+1, err)
		}
	}
	if unseen = sharedImages(unseen); unseen[0].Len() == 0 {
		return nil, setting.Errorf("one model or another trained on each of the %s, so none can compare them; give images that are new to all, or set %s",
			quote.Count(all[0].Len(), "image"), setting.Name("include-trained"))
	}
	for i, model := range models {
		scores, err := s.evaluate(ctx, model, all[i], unseen[i])
		if err != nil {
			return nil, fmt.Errorf("model %d: %w", i+1, err)
		}
		if c.Evaluations = append(c.Evaluations, scores); i > 0 {
			c.Changes = append(c.Changes, changeBetween(c.Evaluations[0], scores, len(models)-1))
		}
	}
	return c, nil
}

// unsharedClasses keeps the classes that some of the models know, but not all.
func unsharedClasses(models []*nn.Model, classes []string) []string {
	knownBy := map[string]int{}
	for _, model := range models {
		find := classname.Finder(model.Labels)
		for _, class := range classes {
			if find(class) >= 0 {
				knownBy[class]++
			}
		}
	}
	return slices.DeleteFunc(classes, func(class string) bool { return knownBy[class]%len(models) == 0 })
}

// sharedImages keeps the images that are in all of some prepared views of one set, in the order of the first.
func sharedImages(sets []*data.Set) []*data.Set {
	type identity struct {
		name string
		hash data.Hash
	}
	places := make([]map[identity][]int, len(sets)) // A table may list an image twice.
	for s, set := range sets {
		places[s] = map[identity][]int{}
		for i, hash := range set.Hashes() {
			image := identity{set.Name(i), hash}
			places[s][image] = append(places[s][image], i)
		}
	}
	kept := make([][]int, len(sets))
	for i, hash := range sets[0].Hashes() {
		image := identity{sets[0].Name(i), hash}
		if slices.ContainsFunc(places, func(in map[identity][]int) bool { return len(in[image]) == 0 }) {
			continue
		}
		for s, in := range places {
			kept[s], in[image] = append(kept[s], in[image][0]), in[image][1:]
		}
	}
	shared := make([]*data.Set, len(sets))
	for s, set := range sets {
		shared[s] = set.Subset(kept[s])
	}
	return shared
}

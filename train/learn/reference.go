package learn

import (
	"context"
	"fmt"
	"slices"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// references stand in for the trusted labels of those of the best's classes that have too few among
// the images compared, as when a baseline came with no images or trained on them all. They are any
// held-out images with a trusted label of the class or, failing enough, those that the best gives it.
func (r *round) references(ctx context.Context, c *comparison, best *nn.Model) (references []example, err error) {
	compared, trusted := c.trusted.group(c.images), c.trusted.group(r.heldOut)
	var lacking []string
	for _, class := range best.Labels {
		switch {
		case len(compared[class]) >= c.rules.MinHeldOut:
		case len(trusted[class]) >= c.rules.MinHeldOut:
			references = append(references, trusted[class]...)
		default:
			lacking = append(lacking, class)
		}
	}
	if len(lacking) == 0 {
		return references, nil
	}
	// The best's answer on an image of a new class is wrong whatever it is.
	familiar := slices.DeleteFunc(slices.Clone(r.heldOut), func(e example) bool { return !slices.Contains(best.Labels, e.label) })
	predicted, _, err := r.classify(ctx, best, familiar)
	if err != nil {
		return nil, err
	}
	answers := labelling{}
	for i, e := range familiar {
		answers[e.id] = predicted[i]
	}
	answered := answers.group(familiar)
	for _, class := range lacking {
		if len(answered[class]) >= c.rules.MinHeldOut {
			references = append(references, answered[class]...)
		}
	}
	return references, nil
}

// group gives the examples that have a label here, under that label and by it.
func (l labelling) group(examples []example) map[string][]example {
	groups := map[string][]example{}
	for _, e := range examples {
		if label, found := l[e.id]; found {
			groups[label] = append(groups[label], example{e.id, label, e.read, e.hashes})
		}
	}
	return groups
}

// contradiction names a class whose reference images a model takes for another more often than for their own.
func contradiction(e *train.Evaluation) error {
	for i, answers := range e.Confusion {
		if most := slices.Max(answers); most > answers[i] {
			return fmt.Errorf("it takes %d of %d images that the best knows as %q for %q; %s",
				most, e.PerClass[i].Images, e.PerClass[i].Class, e.PerClass[slices.Index(answers, most)].Class, correctOrPromote)
		}
	}
	return nil
}

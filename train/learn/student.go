package learn

import (
	"context"
	"fmt"
	"slices"

	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// fitStudent distils the linear model, whose features are those of the examples.
func (r *round) fitStudent(ctx context.Context, examples []example, features train.Features) (*nn.Model, error) {
	images, err := setOf(examples)
	if err != nil {
		return nil, err
	}
	options := append(slices.Clone(r.config.StudentOptions), train.HoldOut(0), train.Observe(train.Hooks{
		Note: func(text string) { r.config.Log.Debug(text, "kind", Student) },
	}))
	// A class that waits has no part in this build, and its held-out images must stay unseen for a later one.
	if heldOut, err := setOf(r.heldOut); err == nil {
		options = append(options, train.KeepOut(heldOut))
	}
	return r.backbone.Distill(ctx, features, images, options...)
}

// rateOf times a model, if that matters.
func (r *round) rateOf(model *nn.Model) (float64, error) {
	if r.config.MinRate == 0 {
		return 0, nil
	}
	return train.ImagesPerSecond(model)
}

// slowSlack is how much lower than a best that is too slow a candidate may score. The stream cannot
// use that best, but a round of wrong labels must still not replace it.
const slowSlack = 0.1

// tooSlow objects to a candidate that would not keep up with the stream.
func (c *comparison) tooSlow(candidate scoredModel) error {
	if candidate.rate >= c.minRate {
		return nil
	}
	advice := "build the student, or lower --min-rate"
	if candidate.kind == Student {
		advice = "give a smaller --student-size, or lower --min-rate"
	}
	return fmt.Errorf("it is too slow: it classifies %.0f images a second, and needs %.0f; %s", candidate.rate, c.minRate, advice)
}

// allowance is by how much a candidate may fall short of the best.
func (c *comparison) allowance() float64 {
	if c.best.rate < c.minRate {
		return slowSlack
	}
	return 0
}

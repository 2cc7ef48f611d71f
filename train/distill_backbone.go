package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// Distill is [Distill] with [Backbone.Linear] as the teacher. The rows of features are those of the images, in
// order, so the backbone runs only on held-out and unlabelled ones. The student gets the backbone's seed, precision and threads.
func (b *Backbone) Distill(ctx context.Context, f Features, images *data.Set, options ...Option) (*nn.Model, error) {
	if images == nil || images.Len() != len(f.Labels) {
		return nil, fmt.Errorf("the features of %d images need as many images", len(f.Labels))
	}
	values := slices.Clone(f.Values)
	teacher, err := b.Linear(ctx, f)
	if err != nil {
		return nil, err
	}
	t := &teaching{teacher: teacher, known: map[string][]float32{}}
	if err := b.eachLogits(teacher, values, func(image int, logits []float32) { t.known[images.Name(image)] = slices.Clone(logits) }); err != nil {
		return nil, err
	}
	shared := []Option{Seed(b.settings.seed), Set("precision", b.settings.precision), Threads(b.settings.threads)}
	return distill(ctx, t, images, append(shared, options...))
}

package train

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// Features are a backbone's vectors for some labelled images. Fitting a head uses them up.
type Features struct {
	Values  []float32 // [len(Labels), Width]
	Labels  []int     // into Classes
	Classes []string
}

// headRun prepares to fit a head. Its layers are the model's steps from depth+1 on.
func (b *Backbone) headRun(f Features, head ...nn.Layer) (*run, *features, error) {
	if len(f.Labels) == 0 || len(f.Values) != len(f.Labels)*b.Width() || slices.Min(f.Labels) < 0 || slices.Max(f.Labels) >= len(f.Classes) {
		return nil, nil, fmt.Errorf("a head needs images, each with %d features and a label from 0 to %d", b.Width(), len(f.Classes)-1)
	}
	model, err := b.with(f.Classes, head...)
	return &run{settings: b.settings, model: model}, &features{graph.Shape{H: 1, W: 1, C: b.Width()}, f.Values, f.Labels}, err
}

// Linear fits a logistic regression.
func (b *Backbone) Linear(ctx context.Context, f Features) (*nn.Model, error) {
	r, cached, err := b.headRun(f, nn.Dense(nn.Classes))
	if err != nil {
		return nil, err
	}
	return r.model, r.fitLinear(ctx, graph.Layers(r.model)[b.depth+1], cached)
}

// MLP fits a head with one hidden layer.
func (b *Backbone) MLP(ctx context.Context, f Features) (*nn.Model, error) {
	r, cached, err := b.headRun(f, nn.Dense(256), nn.ReLU(), nn.Dropout(0.3), nn.Dense(nn.Classes))
	if err != nil {
		return nil, err
	}
	_, head, err := b.split(r.model)
	if err != nil {
		return nil, err
	}
	mean, scale := cached.standardise(math.Sqrt(float64(b.Width())))
	if err := r.fitLayers(ctx, head, cached); err != nil {
		return nil, err
	}
	first := graph.Layers(r.model)[b.depth+1]
	unstandardise(first.State()[0].Data, first.State()[1].Data, mean, scale)
	return r.model, nil
}

// Tree grows a decision tree.
func (b *Backbone) Tree(ctx context.Context, f Features) (*nn.Model, error) {
	_, cached, err := b.headRun(f, nn.Dense(nn.Classes))
	if err != nil {
		return nil, err
	}
	grown, err := growTree(ctx, cached, len(f.Classes))
	if err != nil {
		return nil, err
	}
	model, err := b.with(f.Classes, nn.TreeOp{Splits: len(grown.splits), Outputs: len(f.Classes)})
	if err != nil {
		return nil, err
	}
	params := graph.Layers(model)[b.depth+1].State()
	for i, split := range grown.splits {
		copy(params[0].Data[i*len(split):], split[:])
	}
	copy(params[1].Data, grown.leaves)
	return model, nil
}

// FineTune is [FineTune] for images whose features are known, which spares its first pass over them.
func (b *Backbone) FineTune(ctx context.Context, f Features, images *data.Set, options ...Option) (*nn.Model, error) {
	model, err := b.Linear(ctx, f)
	if err != nil {
		return nil, err
	}
	soften(graph.Layers(model)[b.depth+1])
	return train(ctx, images, options, func(r *run) error {
		if !slices.Equal(r.chosen.Classes(), f.Classes) {
			return fmt.Errorf("the features are of the classes %q, and the images of %q", f.Classes, r.chosen.Classes())
		}
		r.transferInput(r.profile, b.from) // for the record of the settings
		r.model, r.pretrained, r.gainsColour, r.state.HeadFitted = model, true, b.gainsColour, true
		return nil
	})
}

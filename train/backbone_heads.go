package train

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// Features are a backbone's vectors for some labelled images. Fitting a head uses them up.
type Features struct {
	Values  []float32 // [len(Labels), Width]
	Labels  []int     // into Classes
	Classes []string
}

// newFit checks the features, and builds a model whose head is yet to be fitted to them.
func (b *Backbone) newFit(f Features, layers ...nn.Layer) (*headFit, error) {
	want := targets{f.Labels}
	if want.len() == 0 || len(f.Values) != want.len()*b.Width() || want.check(len(f.Classes)) != nil {
		return nil, fmt.Errorf("a head needs images, each with %d features and a label from 0 to %d", b.Width(), len(f.Classes)-1)
	}
	model, err := b.withHead(f.Classes, layers...)
	return &headFit{settings: *b.settings, parts: model, x: head.Matrix{Width: b.Width(), Values: f.Values}, want: want}, err
}

// firstOfHead gives the parameters of the first layer above the backbone.
func (b *Backbone) firstOfHead(model *nn.Model) []*graph.Param {
	return graph.Layers(model)[b.depth+1].State()
}

// Linear fits a logistic regression.
func (b *Backbone) Linear(ctx context.Context, f Features) (*nn.Model, error) {
	fit, err := b.newFit(f, nn.Dense(nn.Classes))
	if err != nil {
		return nil, err
	}
	return fit.model, fit.run(ctx)
}

// MLP fits a head with one hidden layer.
func (b *Backbone) MLP(ctx context.Context, f Features) (*nn.Model, error) {
	fit, err := b.newFit(f, nn.Dense(256), nn.ReLU(), nn.Dropout(0.3), nn.Dense(nn.Classes))
	if err != nil {
		return nil, err
	}
	scaling := fit.x.Standardise(math.Sqrt(float64(b.Width())))
	if err := fit.run(ctx); err != nil {
		return nil, err
	}
	hidden := b.firstOfHead(fit.model)
	scaling.FoldInto(hidden[0].Data, hidden[1].Data)
	return fit.model, nil
}

// Tree grows a decision tree.
func (b *Backbone) Tree(ctx context.Context, f Features) (*nn.Model, error) {
	fit, err := b.newFit(f, nn.Dense(nn.Classes)) // The tree's size is not known yet.
	if err != nil {
		return nil, err
	}
	tree, err := head.GrowTree(ctx, fit.x, f.Labels, len(f.Classes))
	if err != nil {
		return nil, err
	}
	grown, err := b.withHead(f.Classes, nn.TreeOp{Splits: len(tree.Splits), Outputs: len(f.Classes)})
	if err != nil {
		return nil, err
	}
	params := b.firstOfHead(grown.model)
	for i, split := range tree.Splits {
		copy(params[0].Data[i*len(split):], split[:])
	}
	copy(params[1].Data, tree.Leaves)
	return grown.model, nil
}

// FineTune is [FineTune] for images whose features are known, which spares its first pass over them.
func (b *Backbone) FineTune(ctx context.Context, f Features, images *data.Set, options ...Option) (*nn.Model, error) {
	model, err := b.Linear(ctx, f)
	if err != nil {
		return nil, err
	}
	shrinkLogits(b.firstOfHead(model))
	return train(ctx, images, options, func(r *run) error {
		if !slices.Equal(r.chosen.Classes(), f.Classes) {
			return fmt.Errorf("the features are of the classes %q, and the images of %q", f.Classes, r.chosen.Classes())
		}
		r.transferInput(r.profile, b.from) // for the record of the settings
		r.model, r.pretrained, r.gainsColour, r.state.HeadFitted = model, true, b.gainsColour, true
		return nil
	})
}

package train

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// Backbone is a trained model less its head, frozen. It turns each image into a vector of features,
// which the caller may keep, and makes whole models by fitting heads to such vectors.
type Backbone struct {
	from        *nn.Model // adapted to the images; only its first depth layers count
	depth       int
	extractor   *graph.Graph // those layers, flattened
	gainsColour bool
	settings    *settings
}

// NewBackbone takes the backbone of a model, with the input that [FineTune] would give it for these images.
func NewBackbone(from *nn.Model, images *data.Set, options ...Option) (*Backbone, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	if err := images.CheckOneClass("a Backbone's head"); err != nil {
		return nil, err
	}
	b := &Backbone{settings: s}
	if b.from, _, err = from.Adapt(images.Classes(), s.transferInput(images.Profile(), from), s.seed); err != nil {
		return nil, err
	}
	source, err := cutAfter(b.from, nn.Backbone)
	if err != nil {
		return nil, err
	}
	b.depth, b.gainsColour = source.depth, s.channels > from.Input().C
	flat, err := b.withHead(b.from.Labels, nn.Dense(nn.Classes))
	b.extractor = flat.backbone
	return b, err
}

// withHead builds a model of the backbone and a head that is yet to be fitted.
func (b *Backbone) withHead(classes []string, head ...nn.Layer) (parts, error) {
	layers := append([]nn.Layer{nn.Flatten()}, head...)
	if b.depth > 0 {
		layers = slices.Insert(layers, 0, nn.Layer(b.from.Nodes()[:b.depth]))
	}
	model, err := nn.Build(nn.Sequential(layers...), b.from.Preprocess, classes, nn.Seed(b.settings.seed))
	if err != nil {
		return parts{}, err
	}
	frozen := graph.Layers(b.from)
	for i, step := range graph.Layers(model)[:b.depth] {
		for j, param := range step.State() {
			copy(param.Data, frozen[i].State()[j].Data)
		}
	}
	model.Architecture = b.from.Architecture
	model.History, model.Seen = slices.Clone(b.from.History), b.from.Seen.Clone()
	return b.cut(model)
}

// cut takes a model that has this backbone, and cuts it after the layer that flattens the features.
func (b *Backbone) cut(model *nn.Model) (parts, error) {
	return cutAfter(model, graph.Layers(model)[b.depth].Name)
}

// Preprocess is how the backbone, and every model made from it, takes its images.
func (b *Backbone) Preprocess() data.Preprocess { return b.from.Preprocess }

// Width is the number of an image's features.
func (b *Backbone) Width() int { return b.extractor.Shape(b.extractor.Last()).Size() }

// Version is the same for backbones that give the same features. It reads all the weights.
func (b *Backbone) Version() string {
	hash := sha256.New() // Writing to it cannot fail.
	_ = json.NewEncoder(hash).Encode([]any{b.from.Preprocess, b.from.Nodes()[:b.depth]})
	for _, step := range graph.Layers(b.from)[:b.depth] {
		for _, param := range step.State() {
			_ = binary.Write(hash, binary.LittleEndian, param.Data)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:8])
}

// Extract lends use each readable image's name and features.
func (b *Backbone) Extract(ctx context.Context, images *data.Set, use func(name string, features []float32)) error {
	images, err := images.Prepare(ctx, b.from.Preprocess, data.PrepareConfig{})
	if err != nil {
		return err
	}
	return b.settings.infer(ctx, pass{task: "Running the backbone"}, b.extractor, images, func(image int, output []float32) {
		use(images.Name(image), output)
	})
}

// IsPartOf reports whether the model is this backbone with some head.
func (b *Backbone) IsPartOf(model *nn.Model) bool {
	steps := model.Steps()
	if len(steps) < b.depth+2 || steps[b.depth].Op != nn.Flatten() || !reflect.DeepEqual(model.Preprocess, b.from.Preprocess) {
		return false
	}
	sameValues := func(a, b *graph.Param) bool { return slices.Equal(a.Data, b.Data) }
	return reflect.DeepEqual(model.Nodes()[:b.depth], b.from.Nodes()[:b.depth]) &&
		slices.EqualFunc(graph.Layers(model)[:b.depth], graph.Layers(b.from)[:b.depth], func(a, b graph.Node) bool {
			return slices.EqualFunc(a.State(), b.State(), sameValues)
		})
}

// Classify gives the label for each row of features, by the head of a model that the backbone [Backbone.IsPartOf].
func (b *Backbone) Classify(model *nn.Model, values []float32) (labels []string, err error) {
	if err := model.CheckOneClass("Classify"); err != nil {
		return nil, err
	}
	probabilities := make([]float32, len(model.Labels))
	err = b.eachLogits(model, values, func(_ int, logits []float32) {
		model.OutputKind().Probabilities(probabilities, logits, model.Temperature)
		labels = append(labels, model.Labels[model.Answer(probabilities)])
	})
	return labels, err
}

// eachLogits lends use what the model's head makes of each row of features.
func (b *Backbone) eachLogits(model *nn.Model, values []float32, use func(row int, logits []float32)) error {
	const batch = 256
	cut, err := b.cut(model)
	if err != nil {
		return err
	}
	plan, err := b.settings.device.In(device.FP32).Inference(cut.head, batch, b.settings.threads)
	if err != nil {
		return err
	}
	defer plan.Close()
	return plan.Each(values, use)
}

// Features are a backbone's vectors for some labelled images. Fitting a head uses them up.
type Features struct {
	Values  []float32 // [len(Labels), Width]
	Labels  []int     // into Classes
	Classes []string
}

// newFit checks the features, and builds a model whose head is yet to be fitted to them.
func (b *Backbone) newFit(f Features, layers ...nn.Layer) (*headFit, error) {
	want := targets{classes: f.Labels}
	if want.len() == 0 || len(f.Values) != want.len()*b.Width() || want.check(len(f.Classes)) != nil {
		return nil, fmt.Errorf("a head needs images, each with %d features and a label from 0 to %d", b.Width(), len(f.Classes)-1)
	}
	model, err := b.withHead(f.Classes, layers...)
	if err != nil {
		return nil, err
	}
	fit := &headFit{settings: *b.settings, parts: model, x: head.Matrix{Width: b.Width(), Values: f.Values}, want: want, folds: want.evenFolds()}
	model.fitNovelty(fit.x, f.Labels, fit.folds)
	return fit, nil
}

// firstOfHead gives the parameters of the first layer above the backbone.
func (b *Backbone) firstOfHead(model *nn.Model) []*graph.Param {
	return graph.Layers(model)[b.depth+1].State()
}

// Linear fits a logistic regression, with the penalty that cross-validation finds best.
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
	grown.model.Novelty = fit.model.Novelty
	return grown.model, nil
}

// FineTune is [FineTune] for images whose features are known, which spares its first pass over them.
// It goes on into the upper layers, unless [Freeze] says otherwise.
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
		if err := r.chosen.CheckOneClass("a Backbone's head"); err != nil {
			return err
		}
		r.transferInput(r.profile, b.from) // for the record of the settings
		r.model, r.pretrained, r.gainsColour, r.state.HeadFitted = model, true, b.gainsColour, true
		return nil
	})
}

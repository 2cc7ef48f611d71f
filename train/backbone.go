package train

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// Backbone is a trained model less its head, frozen. It turns each image into a vector of features,
// which the caller may keep, and makes whole models by fitting heads to such vectors.
type Backbone struct {
	from        *nn.Model // adapted to the images; only its first depth steps count
	depth       int
	network     *graph.Graph // those steps, flattened
	gainsColour bool
	settings    *settings
}

// NewBackbone takes the backbone of a model, with the input that [FineTune] would give it for these images.
func NewBackbone(from *nn.Model, images *data.Set, options ...Option) (*Backbone, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	b := &Backbone{settings: s}
	if b.from, _, err = from.Adapt(images.Classes(), s.transferInput(images.Profile(), from), s.seed); err != nil {
		return nil, err
	}
	if b.network, _, err = splitAfter(b.from, nn.Backbone); err == nil && b.network == nil {
		b.network, err = graph.New(graph.Shape(b.from.Input()))
	}
	if err != nil {
		return nil, err
	}
	b.depth, b.gainsColour = int(b.network.Last()), s.channels > from.Input().C
	flat, err := b.with(b.from.Labels, nn.Dense(nn.Classes))
	if err == nil {
		b.network, _, err = b.split(flat)
	}
	return b, err
}

// with builds a model of the backbone and a head that is yet to be fitted.
func (b *Backbone) with(classes []string, head ...nn.Layer) (*nn.Model, error) {
	layers := append([]nn.Layer{nn.Flatten()}, head...)
	if b.depth > 0 {
		layers = slices.Insert(layers, 0, nn.Layer(b.from.Nodes()[:b.depth]))
	}
	model, err := nn.Build(nn.Sequential(layers...), b.from.Preprocess, classes, nn.Seed(b.settings.seed))
	if err != nil {
		return nil, err
	}
	frozen := graph.Layers(b.from)
	for i, step := range graph.Layers(model)[:b.depth] {
		for j, param := range step.State() {
			copy(param.Data, frozen[i].State()[j].Data)
		}
	}
	model.Architecture = b.from.Architecture
	model.History, model.Seen = slices.Clone(b.from.History), b.from.Seen.Clone()
	return model, nil
}

// split cuts a model that stands on the backbone where the features are.
func (b *Backbone) split(model *nn.Model) (backbone, head *graph.Graph, err error) {
	return splitAfter(model, graph.Layers(model)[b.depth].Name)
}

// Preprocess is how the backbone, and every model made from it, takes its images.
func (b *Backbone) Preprocess() data.Preprocess { return b.from.Preprocess }

// Width is the number of an image's features.
func (b *Backbone) Width() int { return b.network.Shape(b.network.Last()).Size() }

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
	return b.settings.infer(ctx, pass{task: "Running the backbone"}, b.network, images, func(image int, output []float32) {
		use(images.Name(image), output)
	})
}

// Carries reports whether the model is this backbone with some head.
func (b *Backbone) Carries(model *nn.Model) bool {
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

// Classify gives the label for each row of features, by the head of a model that the backbone [Backbone.Carries].
func (b *Backbone) Classify(model *nn.Model, values []float32) (labels []string, err error) {
	const batch = 256
	_, head, err := b.split(model)
	if err != nil {
		return nil, err
	}
	plan, err := device.CPU.NewInference(head, backend.Options{Batch: batch, Threads: b.settings.threads})
	if err != nil {
		return nil, err
	}
	logits := plan.Signature().Room()[0]
	for rows := range slices.Chunk(values, batch*b.Width()) {
		if err := plan.Run(rows, logits); err != nil {
			return nil, err
		}
		for image := range len(rows) / b.Width() {
			labels = append(labels, model.Labels[argmax(logits[image*len(model.Labels):][:len(model.Labels)])])
		}
	}
	return labels, nil
}

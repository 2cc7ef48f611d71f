package infer

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// Embedder gives each image's features: the values that a model's head takes, or the outputs of a
// backbone that has no head. It batches as a [Predictor] does, and is safe for concurrent use.
type Embedder struct {
	predictor *Predictor // runs the backbone alone, so its results hold features in place of probabilities
}

// NewEmbedder takes the options of a predictor that concern batches, threads and precision.
func NewEmbedder(model *nn.Model, options ...Option) (*Embedder, error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	backbone, err := backboneOf(model)
	if err != nil {
		return nil, err
	}
	if _, err := c.device.InferencePrecision(model.Quantized()); err != nil {
		return nil, err
	}
	return &Embedder{&Predictor{model: model, batcher: newBatcher(backbone, c, keepFeatures)}}, nil
}

func backboneOf(model *nn.Model) (*graph.Graph, error) {
	whole, err := graph.Of(model)
	if err != nil || model.Headless {
		return whole, err
	}
	depth, err := model.Depth(nn.Backbone)
	if err != nil {
		return nil, err
	}
	backbone, _, err := whole.Split(depth)
	if err == nil && backbone == nil {
		err = errors.New("the model has no layer before its head, so it makes no features; use a deeper one, such as zoo/resnet18")
	}
	return backbone, err
}

func keepFeatures(features []float32) Result {
	if slices.ContainsFunc(features, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) }) {
		return Result{Err: ImageError{errors.New("the network's features for this image are not finite")}}
	}
	return Result{Prediction: Prediction{Probabilities: slices.Clone(features)}}
}

// Embed gives the features of the bytes of an image file.
func (e *Embedder) Embed(ctx context.Context, file []byte) ([]float32, error) {
	result, err := e.predictor.Predict(ctx, file)
	return result.Probabilities, err
}

// Embedding is the features of one of many images, or the reason that it has none.
type Embedding struct {
	Features []float32
	Err      error // an [ImageError] if only this image is at fault
}

// EmbedListing yields each image's index and features, in order. Its memory does not grow with their number.
func (e *Embedder) EmbedListing(ctx context.Context, images *data.Listing) iter.Seq2[int, Embedding] {
	return func(yield func(int, Embedding) bool) {
		for i, result := range e.predictor.PredictListing(ctx, images) {
			if !yield(i, Embedding{result.Probabilities, result.Err}) {
				return
			}
		}
	}
}

// Neighbour is an image that [Embedder.Nearest] found.
type Neighbour struct {
	Name       string  `json:"id"`
	Similarity float32 `json:"similarity"` // the cosine of the angle between the features: 1 for a copy
}

// Nearest gives the k images that are most like an image file, the nearest first, and those that could not be read.
func (e *Embedder) Nearest(ctx context.Context, file []byte, images *data.Listing, k int) (nearest []Neighbour, skipped []data.Skipped, err error) {
	if err := Check(Top(k)); err != nil {
		return nil, nil, err
	}
	query, err := e.Embed(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	for i, embedding := range e.EmbedListing(ctx, images) {
		if _, unreadable := errors.AsType[ImageError](embedding.Err); unreadable {
			skipped = append(skipped, data.Skipped{File: images.Name(i), Reason: embedding.Err.Error()})
			continue
		} else if embedding.Err != nil {
			return nil, nil, embedding.Err
		}
		similarity := cosineSimilarity(query, embedding.Features)
		rank := sort.Search(len(nearest), func(j int) bool { return nearest[j].Similarity < similarity })
		nearest = slices.Insert(nearest, rank, Neighbour{images.Name(i), similarity})
		nearest = nearest[:min(len(nearest), k)]
	}
	return nearest, skipped, nil
}

// cosineSimilarity is 0 if either vector is all zeros.
func cosineSimilarity(a, b []float32) float32 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	if ab == 0 {
		return 0
	}
	return float32(ab / math.Sqrt(aa*bb))
}

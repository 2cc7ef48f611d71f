// Package infer classifies images with a model.
//
// One [Predictor] stands behind the command line, Kafka and HTTP. It decodes images on every core
// while the network runs on those that are ready. Whatever gets ready meanwhile, from any caller,
// makes the next batch: batches grow with load, and a caller who is alone waits for nothing.
package infer

import (
	"context"
	"errors"
	"fmt"
	"image"
	"iter"
	"reflect"
	"sync"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/nn"
)

// Predictor classifies images. It is safe for concurrent use. When idle it has no goroutine
// running, so it needs no closing: its plans go with it.
type Predictor struct {
	model         *nn.Model
	top           int
	minConfidence float32
	novelty       novelty.Scorer
	version       func() string
	batcher       *batcher
}

// New makes a predictor. The model must not change while it is in use.
func New(model *nn.Model, options ...Option) (*Predictor, error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	if err := model.CheckHead(); err != nil {
		return nil, err
	}
	network, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	if _, err := c.device.InferencePrecision(model.Quantized()); err != nil {
		return nil, err
	}
	p := &Predictor{model: model, top: min(c.top, len(model.Labels)), minConfidence: c.minConfidence, version: sync.OnceValue(model.Version)}
	if network, p.novelty, err = novelty.AddTo(network, model.Novelty); err != nil {
		return nil, err
	}
	p.batcher = newBatcher(network, c, p.interpret)
	return p, nil
}

// Model is the model that the predictor runs.
func (p *Predictor) Model() *nn.Model { return p.model }

// Version is the model's [nn.Model.Version], worked out once.
func (p *Predictor) Version() string { return p.version() }

// Warm does now the planning that the first predictions would do, so that a server is ready when
// it says so, and learns of a model that cannot run before it takes work.
func (p *Predictor) Warm() error { return p.batcher.warm() }

// Predict classifies the bytes of an image file.
func (p *Predictor) Predict(ctx context.Context, file []byte) (Prediction, error) {
	return p.one(ctx, func(x []float32) error { return p.model.Preprocess.FromBytes(x, file) })
}

// PredictImage classifies a decoded picture.
func (p *Predictor) PredictImage(ctx context.Context, picture image.Image) (Prediction, error) {
	if value := reflect.ValueOf(picture); picture == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return Prediction{}, ImageError{errors.New("the picture is nil")}
	}
	return p.one(ctx, func(x []float32) error { return p.model.Preprocess.FromImage(x, picture) })
}

// PredictAll classifies the bytes of many image files, and gives a result for each, in order.
func (p *Predictor) PredictAll(ctx context.Context, files [][]byte) []Result {
	results := make([]Result, len(files))
	for i, result := range p.manyFiles(ctx, len(files), func(i int) ([]byte, error) { return files[i], nil }) {
		results[i] = result
	}
	return results
}

// PredictFiles yields each path's index and result, in order. Its memory does not grow with their number.
func (p *Predictor) PredictFiles(ctx context.Context, paths []string) iter.Seq2[int, Result] {
	return p.manyFiles(ctx, len(paths), func(i int) ([]byte, error) { return data.ReadFile(paths[i]) })
}

// PredictListing is [Predictor.PredictFiles] for what [data.List] finds, which may lie in archives and tables.
func (p *Predictor) PredictListing(ctx context.Context, images *data.Listing) iter.Seq2[int, Result] {
	return p.many(ctx, images.Len(), func(i int, x []float32) error { return images.Tensor(x, i, p.model.Preprocess) })
}

// PredictTensor classifies images that are already preprocessed. As in PyTorch and Gorgonia, the
// tensor is float32 of [images, channels, height, width], or [channels, height, width] for one.
func (p *Predictor) PredictTensor(ctx context.Context, images *tensor.Dense) ([]Prediction, error) {
	values, err := dense.Values(images)
	if err != nil {
		return nil, err
	}
	in, dims := p.model.Input(), []int(images.Shape())
	if len(dims) == 3 {
		dims = append([]int{1}, dims...)
	}
	if len(dims) != 4 || (nn.Shape{C: dims[1], H: dims[2], W: dims[3]}) != in {
		return nil, fmt.Errorf("the tensor has shape %v, where (images, %d, %d, %d) is needed", images.Shape(), in.C, in.H, in.W)
	}
	channelsLast := func(i int, x []float32) error {
		pixels := in.H * in.W
		for c := range in.C {
			for pixel, value := range values[i*len(x)+c*pixels:][:pixels] {
				x[pixel*in.C+c] = value
			}
		}
		return nil
	}
	predictions := make([]Prediction, dims[0])
	for i, result := range p.many(ctx, len(predictions), channelsLast) {
		if result.Err != nil {
			return nil, fmt.Errorf("image %d: %w", i, result.Err)
		}
		predictions[i] = result.Prediction
	}
	return predictions, nil
}

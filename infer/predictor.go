// Package infer classifies images with a model.
//
// One [Predictor] stands behind the command line, Kafka and HTTP. It decodes images on every core
// while the network runs on those that are ready. Whatever gets ready meanwhile, from any caller,
// makes the next batch: batches grow with load, and an image that comes alone waits for nothing.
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
	"github.com/cnn/cnn/nn"
)

// Predictor classifies images. It is safe for concurrent use. When idle it has no goroutine
// running, so it needs no closing.
type Predictor struct {
	model   *nn.Model
	top     int
	version func() string
	batcher *batcher
}

// An Option changes a [Predictor].
type Option func(*config)

type config struct {
	top, batch, threads int
	bfloat16            bool
}

// Top sets the length of [Prediction.Top]. The default is 5, and there are never more than the model's classes.
func Top(k int) Option { return func(c *config) { c.top = k } }

// LargestBatch is the most that [MaxBatch] takes.
const LargestBatch = 1 << 14

// MaxBatch sets the most images that go through the network at once. The default, 0, suits their size.
func MaxBatch(n int) Option { return func(c *config) { c.batch = n } }

// Threads sets the threads that run the network, and the images decoded at once. The default, 0, is GOMAXPROCS.
func Threads(n int) Option { return func(c *config) { c.threads = n } }

// BFloat16 multiplies in bfloat16 where that is faster, at some cost in precision. On a processor
// without it, it changes nothing.
func BFloat16(on bool) Option { return func(c *config) { c.bfloat16 = on } }

// New makes a predictor. The model must not change while it is in use.
func New(model *nn.Model, options ...Option) (*Predictor, error) {
	c := config{top: 5}
	for _, option := range options {
		option(&c)
	}
	if c.top < 1 || c.batch < 0 || c.batch > LargestBatch || c.threads < 0 {
		return nil, fmt.Errorf("top (%d) must be at least 1, the batch (%d) from 0 to %d, and threads (%d) at least 0",
			c.top, c.batch, LargestBatch, c.threads)
	}
	graph, err := model.Graph()
	if err != nil {
		return nil, err
	}
	p := &Predictor{model: model, top: min(c.top, len(model.Labels)), version: sync.OnceValue(model.Version)}
	p.batcher = newBatcher(graph, c, p.interpret)
	return p, nil
}

// Model is the model that the predictor runs.
func (p *Predictor) Model() *nn.Model { return p.model }

// Version is the model's [nn.Model.Version], worked out once.
func (p *Predictor) Version() string { return p.version() }

// Warm does now the planning that the first predictions would do, so that a server is ready when
// it says so, and learns of a model that cannot run before it takes work.
func (p *Predictor) Warm() error { return p.batcher.warm() }

// ImageError says that one image cannot be classified, and never will be. Any other error from a
// predictor is the context's or the model's.
type ImageError struct{ Err error }

func (e ImageError) Error() string { return e.Err.Error() }

func (e ImageError) Unwrap() error { return e.Err }

// Result is the prediction for one of many images, or the reason that it has none.
type Result struct {
	Prediction
	Err error
}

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
	for i, result := range p.many(ctx, len(files), func(i int, x []float32) error { return p.model.Preprocess.FromBytes(x, files[i]) }) {
		results[i] = result
	}
	return results
}

// PredictFiles yields each path's index and result, in order. Its memory does not grow with their number.
func (p *Predictor) PredictFiles(ctx context.Context, paths []string) iter.Seq2[int, Result] {
	return p.many(ctx, len(paths), func(i int, x []float32) error {
		file, err := data.ReadFile(paths[i])
		if err != nil {
			return err
		}
		return p.model.Preprocess.FromBytes(x, file)
	})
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
		for j, value := range values[i*len(x):][:len(x)] {
			x[j%pixels*in.C+j/pixels] = value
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

// one classifies the image that fill writes.
func (p *Predictor) one(ctx context.Context, fill func(x []float32) error) (Prediction, error) {
	r := newRequest(false)
	p.submit(ctx, r, fill)
	result := r.wait(ctx)
	return result.Prediction, result.Err
}

// many classifies n images, and yields a result for every one even if ctx ends. Once it returns,
// fill is no longer called.
func (p *Predictor) many(ctx context.Context, n int, fill func(i int, x []float32) error) iter.Seq2[int, Result] {
	return func(yield func(int, Result) bool) {
		if n == 1 {
			prediction, err := p.one(ctx, func(x []float32) error { return fill(0, x) })
			yield(0, Result{prediction, err})
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		var workers sync.WaitGroup
		defer workers.Wait()
		defer cancel()

		// The capacity of inOrder is how far the workers may run ahead of the loop that reads it.
		inOrder := make(chan *request, min(n, 4*p.batcher.batch))
		var turn sync.Mutex
		next := 0
		claim := func() (int, *request) {
			turn.Lock()
			defer turn.Unlock()
			if next == n {
				return 0, nil
			}
			r := newRequest(true)
			select {
			case inOrder <- r:
				next++
				return next - 1, r
			case <-ctx.Done():
				return 0, nil
			}
		}
		for range min(n, cap(p.batcher.decoders)) {
			workers.Go(func() {
				for i, r := claim(); r != nil; i, r = claim() {
					p.submit(ctx, r, func(x []float32) error { return fill(i, x) })
				}
			})
		}
		for i := range n {
			var result Result
			select {
			case r := <-inOrder:
				result = r.wait(ctx)
			case <-ctx.Done():
				result.Err = ctx.Err()
			}
			if !yield(i, result) {
				return
			}
		}
	}
}

// submit waits for room, decodes an image and queues it. The request is always finished in the end.
func (p *Predictor) submit(ctx context.Context, r *request, fill func(x []float32) error) {
	if err := p.batcher.reserve(ctx, r); err != nil {
		p.batcher.finish(r, Result{Err: err})
		return
	}
	p.batcher.decode(r, fill)
}

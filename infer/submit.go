package infer

import (
	"context"
	"iter"
	"sync"
)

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
		var workers sync.WaitGroup
		defer workers.Wait()
		if n > 0 {
			workers.Go(func() { _, _ = p.batcher.planFor(n > 1) }) // while the first images are decoded, which then report any error
		}
		if n == 1 {
			prediction, err := p.one(ctx, func(x []float32) error { return fill(0, x) })
			yield(0, Result{prediction, err})
			return
		}
		ctx, cancel := context.WithCancel(ctx)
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

// manyFiles is many for the image files that read gives.
func (p *Predictor) manyFiles(ctx context.Context, n int, read func(i int) ([]byte, error)) iter.Seq2[int, Result] {
	return p.many(ctx, n, func(i int, x []float32) error {
		file, err := read(i)
		if err != nil {
			return err
		}
		return p.model.Preprocess.FromBytes(x, file)
	})
}

// submit waits for room, decodes an image and queues it. The request is always finished in the end.
func (p *Predictor) submit(ctx context.Context, r *request, fill func(x []float32) error) {
	if err := p.batcher.reserve(ctx, r); err != nil {
		p.batcher.finish(r, Result{Err: err})
		return
	}
	p.batcher.decode(r, fill)
}

package infer

import (
	"cmp"
	"context"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

const (
	// batchValues is the most input values in a default batch: 32 photos, or 256 digits.
	batchValues  = 6 << 20
	defaultBatch = 256

	// The queue delay is this part of the last batch's time, within bounds. A timer would overshoot a shorter one.
	delayShare                  = 8
	shortestDelay, longestDelay = time.Millisecond, 20 * time.Millisecond
)

// request is one image on its way through the network.
type request struct {
	x      []float32 // [H,W,C], on loan from the batcher
	bulk   bool      // more of its kind are coming
	result Result
	done   chan struct{}
}

func newRequest(bulk bool) *request { return &request{bulk: bulk, done: make(chan struct{})} }

func (r *request) wait(ctx context.Context) Result {
	select {
	case <-r.done:
		return r.result
	case <-ctx.Done():
		return Result{Err: ctx.Err()}
	}
}

// batcher runs queued images through the network, as many at a time as are there.
type batcher struct {
	batch     int
	size      int // of one image
	interpret func(logits []float32) Result

	// A back end chooses its algorithms for a batch size, so a lone image has a plan of its own.
	// Each plan is made on first use.
	single, batched func() (*backend.Runner, error)

	room     chan struct{} // a token for each buffer on loan, which bounds the memory
	decoders chan struct{} // a token for each image being read and decoded
	queued   chan struct{} // wakes awaitCallers

	mutex    sync.Mutex
	spare    [][]float32
	queue    []*request
	decoding int  // bulk requests on their way to the queue
	running  bool // a goroutine is in drain, and only it touches inputs and runs the plans
	inputs   []float32

	// Requests that are not bulk and have a buffer: now, and at most since the last batch began.
	callers, peakCallers int
}

func newBatcher(g *graph.Graph, c config, interpret func([]float32) Result) *batcher {
	size, batch := g.Shape(graph.Input).Size(), c.batch
	if batch == 0 {
		fitting := max(batchValues/size, 1)
		batch = min(defaultBatch, 1<<(bits.Len(uint(fitting))-1)) // a power of two
	}
	decoders := cmp.Or(c.threads, runtime.GOMAXPROCS(0))
	b := &batcher{
		batch: batch, size: size, interpret: interpret,
		room: make(chan struct{}, 2*batch+decoders), decoders: make(chan struct{}, decoders), queued: make(chan struct{}, 1),
	}
	b.single = sync.OnceValues(func() (*backend.Runner, error) { return c.device.Inference(g, 1, c.threads) })
	b.batched = sync.OnceValues(func() (*backend.Runner, error) {
		for n := batch; n > 1; n /= 2 { // A batch too big for the memory is refused.
			if fitted, err := c.device.Inference(g, n, c.threads); err == nil {
				return fitted, nil
			}
		}
		return b.single()
	})
	return b
}

// planFor gives the plan for several images, or for a lone one.
func (b *batcher) planFor(several bool) (*backend.Runner, error) {
	if several {
		return b.batched()
	}
	return b.single()
}

func (b *batcher) warm() error {
	if _, err := b.single(); err != nil {
		return err
	}
	_, err := b.batched()
	return err
}

// reserve lends r a buffer, and waits while all are out.
func (b *batcher) reserve(ctx context.Context, r *request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case b.room <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	b.mutex.Lock()
	if last := len(b.spare) - 1; last >= 0 {
		r.x, b.spare = b.spare[last], b.spare[:last]
	}
	if !r.bulk {
		b.callers++
		b.peakCallers = max(b.peakCallers, b.callers)
	}
	b.mutex.Unlock()
	if r.x == nil {
		r.x = make([]float32, b.size)
	}
	return nil
}

// release takes back r's buffer, if it has one.
func (b *batcher) release(r *request) {
	if r.x == nil {
		return
	}
	b.mutex.Lock()
	b.spare, r.x = append(b.spare, r.x), nil
	if !r.bulk {
		b.callers--
	}
	b.mutex.Unlock()
	<-b.room
}

func (b *batcher) finish(r *request, result Result) {
	b.release(r)
	r.result = result
	close(r.done)
}

// decode has fill write r's image, and queues r unless that fails.
func (b *batcher) decode(r *request, fill func(x []float32) error) {
	coming := 0
	if r.bulk {
		coming = 1
	}
	b.mutex.Lock()
	b.decoding += coming
	b.mutex.Unlock()

	b.decoders <- struct{}{}
	err := fill(r.x)
	<-b.decoders
	if err != nil {
		b.finish(r, Result{Err: ImageError{err}})
	}

	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.decoding -= coming
	if err == nil {
		b.queue = append(b.queue, r)
		select {
		case b.queued <- struct{}{}:
		default:
		}
	}
	if !b.running && b.ready() > 0 {
		b.running = true
		go b.drain()
	}
}

// ready is the number of requests to run now. Bulk requests wait for a full batch while more are
// being decoded: the cores are busy meanwhile, and a small batch takes longer for each image.
func (b *batcher) ready() int {
	if len(b.queue) < b.batch && b.decoding > 0 && !slices.ContainsFunc(b.queue, func(r *request) bool { return !r.bulk }) {
		return 0
	}
	return min(len(b.queue), b.batch)
}

// drain runs batches for as long as one is ready.
func (b *batcher) drain() {
	var taken []*request
	for {
		b.mutex.Lock()
		n := b.ready()
		taken = append(taken[:0], b.queue[:n]...)
		b.queue, b.running = slices.Delete(b.queue, 0, n), n > 0
		b.peakCallers = b.callers
		b.mutex.Unlock()
		if n == 0 {
			return
		}
		began := time.Now()
		b.run(taken)
		b.awaitCallers(min(time.Since(began)/delayShare, longestDelay))
	}
}

// awaitCallers is dynamic batching's queue delay. Callers who were just answered often send their next
// image at once. Without a delay they would miss the next batch, and 16 of them would settle into
// batches of 1 and 15. It returns when all are back, or none has come for the length of the delay.
func (b *batcher) awaitCallers(delay time.Duration) {
	missing := func() bool {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		return b.peakCallers > 1 && len(b.queue) < min(b.peakCallers, b.batch)
	}
	for delay >= shortestDelay && missing() {
		select {
		case <-b.queued:
		case <-time.After(delay):
			return
		}
	}
}

func (b *batcher) run(requests []*request) {
	plan, err := b.planFor(len(requests) > 1 || requests[0].bulk)
	finished := 0
	if err == nil {
		b.inputs = slices.Grow(b.inputs[:0], len(requests)*b.size)
		for _, r := range requests {
			b.inputs = append(b.inputs, r.x...)
		}
		err = plan.Each(b.inputs, func(i int, logits []float32) {
			b.finish(requests[i], b.interpret(logits))
			finished++
		})
	}
	for _, r := range requests[finished:] {
		b.finish(r, Result{Err: err})
	}
}

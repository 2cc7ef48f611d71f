package data

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"sync"
)

// LoaderConfig tunes a [Loader]. Only Batch is required.
type LoaderConfig struct {
	Batch   int
	Shuffle bool
	Seed    uint64
	Augment []Augmentation
	Share   Share // of each batch; the rest of its images are not read
	// Unflipped lists the classes that [Flip] leaves alone, as [Set.Label] gives them.
	Unflipped []int
}

// Batch is a group of images. It is valid until the loop moves on, and may be changed in place.
type Batch struct {
	Number  int       // within the epoch
	Images  []float32 // [len(Labels),H,W,C]; its capacity is always that of a full batch's largest share
	Labels  []int     // as [Set.Label] gives them
	Indices []int     // into the set
	Whole   []int     // the Indices of all shares together
}

// Loader makes batches ahead of their use, on all cores. The order and each image's augmentation
// depend only on the seed, the epoch and the image's index. A loader runs one epoch at a time.
// The cache is the set's, so a loader costs only its few batches: make another to change the augmentations.
type Loader struct {
	set     *Set
	config  LoaderConfig
	slots   []slot // a ring of batches under way
	workers []*worker
	piece   int // images in one task
}

type slot struct {
	batch   Batch
	images  []float32
	labels  []int
	faults  []error
	pending sync.WaitGroup
}

// task asks for some of a batch's images.
type task struct {
	slot       *slot
	start, end int
}

const (
	prefetchValues  = 1 << 21 // how far ahead the loader works, within the next two bounds
	leastPrefetched = 2
	mostPrefetched  = 8
	taskValues      = 1 << 16 // cached images are not worth handing out in smaller amounts
	mostBatchValues = 1 << 30
)

// NewLoader makes a loader of a prepared set.
func NewLoader(set *Set, config LoaderConfig) (*Loader, error) {
	if !set.prepared() {
		return nil, errNotPrepared
	}
	size := set.preprocess.Len()
	if share := config.Share; share.Part < 0 || share.Part >= max(share.Of, 1) {
		return nil, fmt.Errorf("there is no part %d of %d; they count from 0", share.Part, share.Of)
	}
	_, most := Share{Of: config.Share.Of}.Range(config.Batch)
	if config.Batch < 1 || most < 1 || most > mostBatchValues/size {
		return nil, fmt.Errorf("a batch must have between 1 and %d images of this size, not %d", mostBatchValues/size, config.Batch)
	}
	for _, a := range config.Augment {
		if err := a.validate(); err != nil {
			return nil, err
		}
	}
	config.Augment = warpFirst(config.Augment)
	l := &Loader{set: set, config: config, piece: 1}
	if set.cached() {
		l.piece = max(taskValues/size, 1)
	}
	l.slots = make([]slot, min(max(prefetchValues/(most*size), leastPrefetched), mostPrefetched, l.Batches()))
	for i := range l.slots {
		l.slots[i] = slot{images: make([]float32, most*size), labels: make([]int, most), faults: make([]error, most)}
	}
	for range min(runtime.GOMAXPROCS(0), l.mostTasks()) {
		l.workers = append(l.workers, newWorker(l))
	}
	return l, nil
}

// Batches is the number of batches in an epoch. The last may be short.
func (l *Loader) Batches() int { return (l.set.Len() + l.config.Batch - 1) / l.config.Batch }

func (l *Loader) mostTasks() int { return len(l.slots) * ((l.config.Batch + l.piece - 1) / l.piece) }

// Epoch yields the epoch's batches from number first on. It ends after an error, which is the
// context's or that of a file that can no longer be read.
func (l *Loader) Epoch(ctx context.Context, epoch, first int) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		tasks := make(chan task, l.mostTasks())
		var running sync.WaitGroup
		for _, w := range l.workers {
			running.Go(func() { w.serve(ctx, epoch, tasks) })
		}
		defer func() {
			cancel()
			close(tasks)
			running.Wait()
		}()

		order := l.order(epoch)
		ordered := max(first, 0)
		for number := ordered; number < l.Batches(); number++ {
			for ; ordered < min(number+len(l.slots), l.Batches()); ordered++ {
				l.request(ordered, order, tasks)
			}
			slot := &l.slots[number%len(l.slots)]
			if err := slot.wait(ctx); err != nil {
				yield(nil, err)
				return
			}
			if !yield(&slot.batch, nil) {
				return
			}
		}
	}
}

func (l *Loader) order(epoch int) []int {
	if l.config.Shuffle {
		return newRandom(l.config.Seed, forShuffling, epoch).Perm(l.set.Len())
	}
	order := make([]int, l.set.Len())
	for i := range order {
		order[i] = i
	}
	return order
}

// request hands the making of a batch to the workers.
func (l *Loader) request(number int, order []int, tasks chan<- task) {
	slot := &l.slots[number%len(l.slots)]
	whole := order[number*l.config.Batch : min((number+1)*l.config.Batch, len(order))]
	first, end := l.config.Share.Range(len(whole))
	indices, count := whole[first:end], end-first
	slot.batch = Batch{
		Number: number, Indices: indices, Whole: whole,
		Images: slot.images[:count*l.set.preprocess.Len()], Labels: slot.labels[:count],
	}
	for start := 0; start < count; start += l.piece {
		slot.pending.Add(1)
		tasks <- task{slot, start, min(start+l.piece, count)}
	}
}

func (s *slot) wait(ctx context.Context) error {
	s.pending.Wait()
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, err := range s.faults[:len(s.batch.Indices)] {
		if err != nil {
			return err
		}
	}
	return nil
}

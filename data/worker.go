package data

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/imaging"
)

// worker holds what one goroutine needs to make images without allocating.
type worker struct {
	loader  *Loader
	levels  *levels
	reader  imageReader
	source  rand.PCG
	change  change
	warper  *imaging.Warper
	changed []uint8
}

func newWorker(l *Loader) *worker {
	p := l.set.preprocess
	w := &worker{loader: l, levels: p.scaling().tabulate()}
	if len(l.config.Augment) > 0 {
		w.change = change{random: rand.New(&w.source), size: imaging.Pt(float64(p.Width), float64(p.Height))}
		w.warper, w.changed = imaging.NewWarper(p.Width, p.Height), make([]uint8, p.Len())
	}
	return w
}

func (w *worker) serve(ctx context.Context, epoch int, tasks <-chan task) {
	set := w.loader.set
	size := set.preprocess.Len()
	for t := range tasks {
		batch := &t.slot.batch
		for i := t.start; i < t.end && ctx.Err() == nil; i++ {
			batch.Labels[i] = set.Label(batch.Indices[i])
			t.slot.faults[i] = w.makeImage(batch.Images[i*size:][:size], epoch, batch.Indices[i])
		}
		t.slot.pending.Done()
	}
	runtime.KeepAlive(set) // and so its cache
}

// load gives the pixels of an image that is beyond the cache.
func (w *worker) load(it item, p Preprocess) ([]uint8, error) {
	if pixels := w.reader.room(p); it.spilled.read(pixels) {
		return pixels, nil
	}
	example := it.Example
	if it.verify && it.Image == nil {
		file, err := it.file()
		if err != nil {
			return nil, err
		}
		if xxhash.Sum64(file) != it.hash {
			return nil, errOtherContent
		}
		example = exampleOfFile(file)
	}
	return w.reader.read(example, p)
}

func (w *worker) makeImage(dst []float32, epoch, index int) (err error) {
	it, p, config := w.loader.set.items[index], &w.loader.set.preprocess, &w.loader.config
	pixels := it.pixels
	if pixels == nil {
		if pixels, err = w.load(it, *p); err != nil {
			return dataset.Named(it.Name, err)
		}
	}
	if len(config.Augment) == 0 {
		w.levels.apply(dst, pixels)
		return nil
	}

	c, key := &w.change, randomKey(config.Seed, forAugmenting, epoch, index)
	w.source.Seed(key, key)
	c.mirrored = (randomKey(config.Seed, forMirroring, 0, index)+uint64(epoch))%2 == 1 &&
		!slices.Contains(config.Unflipped, w.loader.set.Label(index))
	c.draw(config.Augment)
	if c.corners == imaging.Frame(c.size) {
		copy(w.changed, pixels)
	} else {
		w.warper.Warp(w.changed, pixels, c.corners)
	}
	c.recolour(w.changed, p.Channels)
	w.levels.apply(dst, w.changed)
	c.cut(dst, p.Width, p.Channels)
	return nil
}

// Share is one of several nearly equal parts of each batch. The zero value is the whole.
type Share struct{ Part, Of int }

// Range gives the share's places in a batch of count images. The first part is the largest.
func (s Share) Range(count int) (first, end int) {
	parts := max(s.Of, 1)
	return (count*s.Part + parts - 1) / parts, (count*(s.Part+1) + parts - 1) / parts
}

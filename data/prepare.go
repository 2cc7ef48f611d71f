package data

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"runtime"
	"slices"

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
)

// PrepareConfig tunes [Set.Prepare]. The zero value is fine.
type PrepareConfig struct {
	// CacheBytes bounds the resized pixels that are kept in memory. Zero means 1 GiB, or an eighth of
	// the memory if that is less. Beyond it, large photos are kept resized in a temporary file, and other
	// images are decoded again in each epoch, all with the same result. A negative number keeps nothing.
	CacheBytes int64
	// Again fills the cache anew if some of a prepared set's images are beyond it, as those of a part
	// of a larger set may be.
	Again bool
	// Earlier lists prepared views of the same set, from [Set.ProfileFor] say. What one of them has
	// decoded, for the same size, is not decoded again. Any may be nil.
	Earlier []*Set
	// Progress is called now and then, by one goroutine at a time.
	Progress func(done, total int)
	// Ranks, if not nil, are processes that all make this call. Each reads a share of the images, and
	// gets the rest from the others. Progress counts its share.
	Ranks Ranks
}

// decoded is what a prepared set keeps of an image.
type decoded struct {
	description
	pixels  []uint8 // [H,W,C] as the set's Preprocess sizes them; nil beyond the cache
	cache   *cache  // keeps pixels alive
	spilled spilled // where a large photo's pixels are, beyond the cache
	verify  bool    // several ranks read the file, and must find the same content
}

// cache is a block of memory that lasts as long as it is referred to. A slice of its bytes does not count.
type cache struct{ bytes []uint8 }

// Prepare decodes every image once, on all cores, to check it, hash it and cache it resized.
// Unreadable images move to [Set.Skipped]; it is an error if most are. Split, Hashes, Without,
// Report and NewLoader need a prepared set. A set that is already prepared for p is returned as it is.
func (s *Set) Prepare(ctx context.Context, p Preprocess, config PrepareConfig) (*Set, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	p.Mean, p.Std = slices.Clone(p.Mean), slices.Clone(p.Std)
	if reflect.DeepEqual(p, s.preprocess) && (!config.Again || s.cached()) {
		return s, nil
	}
	ranks := cmp.Or[Ranks](config.Ranks, oneRank)
	if err := s.agreeOnListing(ranks); err != nil {
		return nil, err
	}
	room, err := commonCacheBytes(ranks, max(cmp.Or(config.CacheBytes, limit.CacheBytes()), 0))
	if err != nil {
		return nil, err
	}
	size := p.Len()
	cached := int(min(room/int64(size), int64(s.Len())))
	cache, err := newCache(cached * size)
	if err != nil {
		return nil, fmt.Errorf("no memory for a cache of %d MiB: %w", cached*size>>20, err)
	}
	results, faults := make([]decoded, s.Len()), make([]error, s.Len())
	for i := range cached {
		results[i].pixels, results[i].cache = cache.bytes[i*size:][:size], cache
	}
	decoder, mine := s.newPreparer(p.target(), config), (s.Len()-ranks.Rank()+ranks.Size()-1)/ranks.Size()
	err = inParallel(ctx, mine, config.Progress, func(r *imaging.Resizer, k int) {
		i := k*ranks.Size() + ranks.Rank()
		faults[i] = decoder.fill(&results[i], s.items[i].Example, r)
	})
	if err == nil {
		err = allGatherDecoded(ranks, results, faults)
	}
	if err != nil {
		return nil, err
	}

	prepared := s.with(make([]item, 0, s.Len()))
	var failures []dataset.Skipped
	for i, it := range s.items {
		if faults[i] != nil {
			failures = append(failures, dataset.Skip(it.Name, faults[i]))
			continue
		}
		it.decoded = &results[i]
		prepared.items = append(prepared.items, it)
	}
	if err := dataset.MostFailed(failures, s.Len()); err != nil {
		return nil, publicError(err)
	}
	prepared.preprocess, prepared.skipped = p, slices.Concat(s.skipped, skippedOf(failures))
	return prepared, nil
}

// preparer gets each image's description and pixels, by decoding it only if no earlier set has them.
type preparer struct {
	target  imaging.Target
	earlier map[*Example]*decoded // by origin
	spill   *spillFile
}

func (s *Set) newPreparer(target imaging.Target, config PrepareConfig) *preparer {
	p := &preparer{target, map[*Example]*decoded{}, newSpillFile(limit.SpillBytes)}
	if config.CacheBytes < 0 {
		p.spill = newSpillFile(0)
	}
	for _, set := range append(slices.Clip(config.Earlier), s) {
		if set != nil && set.preprocess.target() == target {
			for _, it := range set.items {
				p.earlier[it.origin] = it.decoded
			}
		}
	}
	return p
}

// fill completes d, which has room for its pixels if it is within the cache.
func (p *preparer) fill(d *decoded, e *Example, r *imaging.Resizer) (err error) {
	if earlier := p.earlier[e.origin]; earlier != nil && p.reuse(d, earlier) {
		return nil
	}
	d.description, err = e.describe(r, p.target, func(pic *imaging.Picture) {
		if width, height := pic.Size(); d.pixels != nil {
			r.Fit(d.pixels, pic, p.target)
		} else if e.Image == nil && isLarge(width, height, p.target) {
			d.spilled = p.spill.put(p.target.Len(), func() []uint8 { return resized(r, pic, p.target) })
		}
	}, nil)
	return err
}

// reuse reports whether earlier has all that d needs.
func (p *preparer) reuse(d, earlier *decoded) bool {
	defer runtime.KeepAlive(earlier) // and so its cache
	d.description = earlier.description
	switch {
	case d.pixels != nil:
		return copy(d.pixels, earlier.pixels) > 0 || earlier.spilled.read(d.pixels)
	case earlier.pixels == nil:
		d.spilled = earlier.spilled
	case isLarge(d.width, d.height, p.target):
		d.spilled = p.spill.put(p.target.Len(), func() []uint8 { return earlier.pixels })
	}
	return true
}

func resized(r *imaging.Resizer, pic *imaging.Picture, target imaging.Target) []uint8 {
	pixels := make([]uint8, target.Len())
	r.Fit(pixels, pic, target)
	return pixels
}

// Preprocess is what the set was prepared with: the zero value if it was not.
func (s *Set) Preprocess() Preprocess { return s.preprocess }

func (s *Set) prepared() bool { return s.preprocess.Len() > 0 }

func (s *Set) cached() bool {
	return !slices.ContainsFunc(s.items, func(it item) bool { return it.pixels == nil })
}

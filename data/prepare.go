package data

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/nearcopy"
)

// PrepareConfig tunes [Set.Prepare]. The zero value is fine.
type PrepareConfig struct {
	// CacheBytes bounds the resized pixels that are kept in memory; images beyond it are decoded
	// again in each epoch, with the same result. Zero means 1 GiB, or an eighth of the memory if that
	// is less, and a negative number no cache.
	CacheBytes int64
	// Again reads a prepared set once more if some of its images are beyond the cache, as a part of a
	// larger set may be.
	Again bool
	// Progress is called now and then, by one goroutine at a time.
	Progress func(done, total int)
	// Ranks, if not nil, are processes that all make this call. Each reads a share of the images, and
	// gets the rest from the others. Progress counts its share.
	Ranks Ranks
}

// decoded is what one decoding tells of an image.
type decoded struct {
	hash          Hash
	width, height int
	thumbnail     *nearcopy.Thumbnail    // nil for a row of a table
	fingerprints  []nearcopy.Fingerprint // without their class
	pixels        []uint8                // [H,W,C] as the set's Preprocess sizes them; nil beyond the cache
	cache         *cache                 // keeps pixels alive
	verify        bool                   // several ranks read the file, and must find the same content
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
	if err := s.agreeOnListing(ranks, p); err != nil {
		return nil, err
	}
	room, err := commonCacheBytes(ranks, max(cmp.Or(config.CacheBytes, limit.CacheBytes()), 0))
	if err != nil {
		return nil, err
	}
	size, target := p.Len(), p.target()
	cached := int(min(room/int64(size), int64(s.Len())))
	cache, err := newCache(cached * size)
	if err != nil {
		return nil, fmt.Errorf("no memory for a cache of %d MiB: %w", cached*size>>20, err)
	}
	results, faults := make([]decoded, s.Len()), make([]error, s.Len())
	for i := range cached {
		results[i].pixels, results[i].cache = cache.bytes[i*size:][:size], cache
	}
	mine := (s.Len() - ranks.Rank() + ranks.Size() - 1) / ranks.Size()
	err = inParallel(ctx, mine, config.Progress, func(r *imaging.Resizer, k int) {
		i := k*ranks.Size() + ranks.Rank()
		example, result := s.items[i].Example, &results[i]
		result.hash, faults[i] = example.viewAndHash(target, func(pic *imaging.Picture) {
			result.width, result.height = pic.Size()
			if !example.tableRow {
				result.thumbnail = nearcopy.NewThumbnail(r, pic)
				result.fingerprints = nearcopy.Fingerprints(r, pic, result.thumbnail)
			}
			if i < cached {
				r.Fit(result.pixels, pic, target)
			}
		})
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

// Preprocess is what the set was prepared with: the zero value if it was not.
func (s *Set) Preprocess() Preprocess { return s.preprocess }

func (s *Set) prepared() bool { return s.preprocess.Len() > 0 }

func (s *Set) cached() bool {
	return !slices.ContainsFunc(s.items, func(it item) bool { return it.pixels == nil })
}

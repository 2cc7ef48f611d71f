package data

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/mpi/mpitest"
)

// countedSet has 23 files of noise, of which one is broken, and counts how often they are read.
func countedSet(seed uint64, reads *atomic.Int64) *Set {
	random := rand.New(rand.NewPCG(seed, 0))
	examples := make([]Example, 23)
	for i := range examples {
		picture := image.NewGray(image.Rect(0, 0, 8+i, 9))
		for k := range picture.Pix {
			picture.Pix[k] = uint8(random.Uint32())
		}
		var file bytes.Buffer
		if i != 4 {
			_ = png.Encode(&file, picture)
		}
		examples[i] = Example{Class: fmt.Sprint(i % 2), Read: func() ([]byte, error) {
			reads.Add(1)
			return file.Bytes(), nil
		}}
	}
	return newSet(examples)
}

var sharedInput = Preprocess{Height: 8, Width: 8, Channels: 1}

func TestRanksEachReadAShareAndKnowTheWhole(t *testing.T) {
	var reads [4]atomic.Int64
	want, err := countedSet(1, &reads[3]).Prepare(t.Context(), sharedInput, PrepareConfig{})
	sets, errs := mpitest.Run(3, func(g *mpi.Group) (*Set, error) {
		return countedSet(1, &reads[g.Rank()]).Prepare(t.Context(), sharedInput, PrepareConfig{Ranks: g})
	})
	if err := errors.Join(append(errs, err)...); err != nil {
		t.Fatal(err)
	}
	for rank, got := range sets {
		if count, share := reads[rank].Load(), []int64{8, 8, 7}[rank]; count != share {
			t.Errorf("rank %d read %d files, want %d", rank, count, share)
		}
		same := slices.EqualFunc(got.items, want.items, func(a, b item) bool {
			return a.hash == b.hash && *a.thumbnail == *b.thumbnail && bytes.Equal(a.pixels, b.pixels)
		})
		if !same || !reflect.DeepEqual(got.Report(), want.Report()) {
			t.Errorf("rank %d has another set than one process has", rank)
		}
	}
}

func TestSharesMakeUpEachBatch(t *testing.T) {
	var reads atomic.Int64
	set, err := countedSet(1, &reads).Prepare(t.Context(), sharedInput, PrepareConfig{CacheBytes: -1})
	if err != nil {
		t.Fatal(err)
	}
	images := func(batch, parts int) [][]float32 {
		batches := make([][]float32, (set.Len()+batch-1)/batch)
		for part := range parts {
			loader, err := NewLoader(set, LoaderConfig{Batch: batch, Shuffle: true, Augment: []Augmentation{Warp(0.2)}, Share: Share{part, parts}})
			if err != nil {
				t.Fatal(err)
			}
			for b, err := range loader.Epoch(t.Context(), 3, 0) {
				if err != nil {
					t.Fatal(err)
				}
				batches[b.Number] = append(batches[b.Number], b.Images...)
			}
		}
		return batches
	}
	for batch := 1; batch < 25; batch += 3 {
		want := images(batch, 1)
		for parts := 2; parts < 6; parts++ {
			reads.Store(0)
			if !reflect.DeepEqual(images(batch, parts), want) || reads.Load() != int64(set.Len()) {
				t.Errorf("%d shares of batch %d differ from the whole, or read %d files of %d", parts, batch, reads.Load(), set.Len())
			}
		}
	}
}

func TestAFileThatDiffersOnAnotherRankIsRefusedWhenRead(t *testing.T) {
	_, errs := mpitest.Run(2, func(g *mpi.Group) (any, error) {
		config := PrepareConfig{CacheBytes: []int64{0, 200}[g.Rank()], Ranks: g} // The smaller holds for both.
		set, err := countedSet(uint64(g.Rank()), new(atomic.Int64)).Prepare(t.Context(), sharedInput, config)
		if err != nil {
			return nil, err
		}
		loader, err := NewLoader(set, LoaderConfig{Batch: 30})
		if err == nil {
			for _, failure := range loader.Epoch(t.Context(), 0, 0) {
				err = failure
			}
		}
		return nil, err
	})
	for _, err := range errs {
		if !errors.Is(err, errOtherContent) {
			t.Errorf("got %v", err)
		}
	}
}

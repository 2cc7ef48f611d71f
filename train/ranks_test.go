package train

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/mpi/mpitest"
	"github.com/cnn/cnn/nn"
)

// plainNet treats every image by itself, so that sharing a batch changes only the rounding.
func plainNet() nn.Layer {
	return nn.Sequential(nn.Conv(8, 3, nn.Stride(2)), nn.ReLU(), nn.Conv(16, 3), nn.ReLU(), nn.GlobalAvgPool(), nn.Dense(nn.Classes))
}

// fitAcross runs Fit on each of so many ranks, with the options that it is given for that rank.
func fitAcross(ctx context.Context, size int, network func() nn.Layer, options func(rank int) []Option) ([]*nn.Model, []error) {
	return mpitest.Run(size, func(ranks *mpi.Group) (*nn.Model, error) {
		return Fit(ctx, network(), patches(20, 1, "red", "green", "blue"), quickly(append(options(ranks.Rank()), Across(&Ranks{ranks}))...)...)
	})
}

// agreed checks that all ranks ended with the same model, and gives it.
func agreed(t *testing.T, models []*nn.Model, errs []error) *nn.Model {
	t.Helper()
	check(t, errors.Join(errs...))
	for rank, model := range models {
		if model.Version() != models[0].Version() || *model.Scores != *models[0].Scores {
			t.Errorf("rank %d has other weights or scores than rank 0", rank)
		}
	}
	return models[0]
}

func wantSameLosses(t *testing.T, got, want *nn.Model) {
	t.Helper()
	epochs := func(model *nn.Model) []nn.Epoch { return model.History[len(model.History)-1].Epochs }
	if !slices.EqualFunc(epochs(got), epochs(want), func(a, b nn.Epoch) bool {
		return math.Abs(a.Loss-b.Loss) < 1e-5 && math.Abs(a.ValLoss-b.ValLoss) < 1e-5 && a.Accuracy == b.Accuracy
	}) {
		t.Errorf("the epochs are\n%v, and those of one process\n%v", epochs(got), epochs(want))
	}
}

func TestRanksFollowOneProcess(t *testing.T) {
	// Of 48 images, batch 23 leaves two for the last, so that a third rank has none.
	for _, batch := range []int{7, 12, 23} {
		for _, optimizer := range []string{"sgd", "adamw", "muon"} {
			options := func(int) []Option {
				return []Option{Batch(batch), Set("optimizer", optimizer), Set("precision", "fp32"), LearningRate(0.005)}
			}
			want := must(Fit(t.Context(), plainNet(), patches(20, 1, "red", "green", "blue"), quickly(options(0)...)...))
			for size := 2; size <= 3; size++ {
				models, errs := fitAcross(t.Context(), size, plainNet, options)
				wantSameLosses(t, agreed(t, models, errs), want)
			}
		}
	}
}

func TestRanksShareStatisticsAndFlips(t *testing.T) {
	var flips [3]bool
	models, errs := fitAcross(t.Context(), 3, tinyNet, func(rank int) []Option {
		return []Option{Batch(23), Epochs(30), Observe(Hooks{Note: func(text string) {
			flips[rank] = flips[rank] || strings.Contains(text, "flips are added")
		}})}
	})
	wantAccuracy(t, agreed(t, models, errs), 0.9)
	if flips != [3]bool{true, true, true} {
		t.Errorf("flips were added on ranks %v", flips)
	}
}

// The first norm's input does not depend on how a batch is shared, so neither may its mean.
func TestRanksRecomputeStatisticsOnAllImages(t *testing.T) {
	options := func(int) []Option { return []Option{Batch(7), Epochs(1), LearningRate(1e-9), Set("precision", "fp32")} }
	network := func() nn.Layer { return nn.Sequential(nn.BatchNorm(), nn.GlobalAvgPool(), nn.Dense(nn.Classes)) }
	alone, errs := fitAcross(t.Context(), 1, network, options)
	want := graph.Layers(agreed(t, alone, errs))[0].Op.(graph.BatchNorm).Mean.Data
	models, errs := fitAcross(t.Context(), 3, network, options)
	got := graph.Layers(agreed(t, models, errs))[0].Op.(graph.BatchNorm).Mean.Data
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
		t.Errorf("the means are %v, want %v", got, want)
	}
}

func TestRanksFineTuneAsOneProcess(t *testing.T) {
	source := must(Fit(t.Context(), plainNet(), patches(20, 1, "red", "green"), quickly()...))
	for _, freeze := range []string{nn.None, nn.Backbone} {
		tune := func(ranks *mpi.Group) (*nn.Model, error) {
			return FineTune(t.Context(), source, patches(12, 2, "blue", "yellow", "red"),
				Epochs(2), Batch(7), Freeze(freeze), Set("precision", "fp32"), Threads(1+ranks.Rank()), Across(&Ranks{ranks}))
		}
		models, errs := mpitest.Run(2, tune)
		got, want := agreed(t, models, errs), must(tune(nil))
		if wantSameLosses(t, got, want); *got.Scores != *want.Scores {
			t.Errorf("the scores are %v, want %v", got.Scores, want.Scores)
		}
	}
}

func TestRanksShareReadingAndScoring(t *testing.T) {
	heldOut, reads := patches(8, 2, "red", "green", "blue"), [2]atomic.Int64{}
	models, errs := fitAcross(t.Context(), 2, plainNet, func(rank int) []Option {
		var examples []data.Example
		for i := range heldOut.Len() {
			examples = append(examples, data.Example{Class: heldOut.Classes()[heldOut.Label(i)], Read: func() ([]byte, error) {
				reads[rank].Add(1)
				return heldOut.Bytes(i)
			}})
		}
		return []Option{Validation(must(data.New(examples)))}
	})
	model := agreed(t, models, errs)
	if want := must(Evaluate(t.Context(), model, heldOut)); model.Scores.Images != 24 || model.Scores.F1 != want.F1 {
		t.Errorf("the scores are %v; one process gives an F1 of %g", model.Scores, want.F1)
	}
	if reads[0].Load() != 12 || reads[1].Load() != 12 {
		t.Errorf("the ranks read %d and %d of 24 files", reads[0].Load(), reads[1].Load())
	}
}

func TestRanksKeepOneClock(t *testing.T) {
	models, errs := fitAcross(t.Context(), 2, tinyNet, func(int) []Option { return []Option{Epochs(1_000_000), Time(300 * time.Millisecond)} })
	agreed(t, models, errs)
}

func TestAnInterruptedRankStopsAllAndOthersResume(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.ckpt")
	options := func(rank int) []Option { // Only rank 0 has the checkpoint's folder.
		return []Option{Batch(7), Set("precision", "fp32"), LearningRate(0.005), Checkpoint(path + strings.Repeat("/elsewhere", rank)), Resume()}
	}
	unbroken, errs := fitAcross(t.Context(), 1, plainNet, options)
	want := agreed(t, unbroken, errs)

	_, errs = mpitest.Run(2, func(ranks *mpi.Group) (*nn.Model, error) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		interrupt := Observe(Hooks{Step: func(p Progress) {
			if ranks.Rank() == 1 && p.Done > 0.4 {
				cancel()
			}
		}})
		return Fit(ctx, plainNet(), patches(20, 1, "red", "green", "blue"), quickly(append(options(ranks.Rank()), interrupt, Across(&Ranks{ranks}))...)...)
	})
	if _, saved := errors.AsType[*Interrupted](errs[0]); !saved || !exists(path) {
		t.Fatalf("rank 0 saved no checkpoint: %v", errs)
	}
	for _, size := range []int{1, 3} {
		var first float64
		models, errs := fitAcross(t.Context(), size, plainNet, func(rank int) []Option {
			return append(options(rank), Observe(Hooks{Step: func(p Progress) {
				if rank == size-1 && first == 0 {
					first = p.Done
				}
			}}))
		})
		if wantSameLosses(t, agreed(t, models, errs), want); first < 0.4 {
			t.Errorf("%d ranks went on from %g of the way", size, first)
		}
	}
}

type refusingLoss struct{ refuses bool }

func (l refusingLoss) Loss(logits []float32, labels []int, gradient []float32) (float64, error) {
	if l.refuses {
		return 0, errors.New("not this batch")
	}
	return crossEntropy{}.Loss(logits, labels, gradient)
}

func TestRanksFailTogether(t *testing.T) {
	for want, option := range map[string]func(rank int) Option{
		"the loss: not this batch":                func(rank int) Option { return WithLoss(refusingLoss{rank == 1}) },
		`seed is "0" on rank 0 and "1" on rank 1`: func(rank int) Option { return Seed(uint64(rank)) },
		"use a larger batch or fewer ranks":       func(int) Option { return Batch(2) },
		"training diverged":                       func(int) Option { return LearningRate(1e12) },
		"the ranks see different data": func(rank int) Option {
			return Validation(patches(3, uint64(7+rank/2), "red"))
		},
	} {
		_, errs := fitAcross(t.Context(), 3, plainNet, func(rank int) []Option { return []Option{option(rank)} })
		for _, err := range errs {
			wantError(t, err, want)
		}
	}
}

// wideNet has a gradient large enough to travel by itself.
func wideNet() nn.Layer { return nn.Sequential(nn.Dense(512), nn.ReLU(), nn.Dense(nn.Classes)) }

func TestRanksRoundNoGradientInFP32(t *testing.T) {
	options := func(int) []Option {
		return []Option{Set("precision", "fp32"), Set("optimizer", "sgd"), LearningRate(0.005)}
	}
	alone, errs := fitAcross(t.Context(), 1, wideNet, options)
	want := agreed(t, alone, errs)
	models, errs := fitAcross(t.Context(), 2, wideNet, options)
	wantSameLosses(t, agreed(t, models, errs), want)
}

package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func TestResamplingIsExact(t *testing.T) {
	for _, set := range dispatch.Available() {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 1))
			columns, guarded := 1+random.IntN(70), make([]uint8, 72)
			w := kernel.Resample{Out: guarded[1 : 1+columns], Weights: []int32{1 << kernel.WeightBits}, Stride: columns + random.IntN(3)}
			for range random.IntN(4) { // the weights add up to one, and some are negative
				moved := random.Int32N(1 << kernel.WeightBits / 3)
				w.Weights = append(w.Weights, -moved)
				w.Weights[0] += moved
			}
			for range len(w.Weights) * w.Stride {
				w.In = append(w.In, uint8(min(max(random.IntN(400)-72, 0), 255)))
			}
			want := make([]uint8, len(guarded))
			for x := range columns {
				var sum float64
				for k, weight := range w.Weights {
					sum += float64(weight) * float64(w.In[k*w.Stride+x]) / (1 << kernel.WeightBits)
				}
				want[1+x] = uint8(min(max(math.Floor(sum+0.5), 0), 255))
			}
			if set.ResampleRow(&w); !slices.Equal(guarded, want) {
				t.Fatalf("seed %d on %s: %v, not %v", seed, set.Name, guarded, want)
			}
		}
	}
}

func TestWholeVectorsAreResampledOnce(t *testing.T) {
	for columns, want := range map[int][]int{8: {8}, 24: {24}, 27: {24, 8}} {
		var lengths []int
		set := kernel.NewSet(kernel.AVX2, kernel.Routines{Resample: func(r *kernel.Resample) { lengths = append(lengths, len(r.Out)) }})
		set.ResampleRow(&kernel.Resample{Out: make([]uint8, columns), In: make([]uint8, columns), Weights: []int32{1}})
		if !slices.Equal(lengths, want) {
			t.Errorf("a row of %d is made in parts of %v, not %v", columns, lengths, want)
		}
	}
}

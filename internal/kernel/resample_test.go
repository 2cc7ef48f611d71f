package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// randomLevels has many of 0 and 255.
func randomLevels(random *rand.Rand, n int) []uint8 {
	levels := make([]uint8, n)
	for i := range levels {
		levels[i] = uint8(min(max(random.IntN(400)-72, 0), 255))
	}
	return levels
}

// exactly runs cases on each instruction set. A case has its routine write into got, and writes the right bytes into want.
// The two start out the same and have guard values around them.
func exactly(t *testing.T, run func(set *kernel.Set, random *rand.Rand, got, want []uint8)) {
	t.Helper()
	const room, guard = 8000, 64
	for _, set := range dispatch.Available() {
		for seed := range uint64(200) {
			random := rand.New(rand.NewPCG(seed, 1))
			got := randomLevels(random, room)
			want := slices.Clone(got)
			if run(set, random, got[guard:], want[guard:]); !slices.Equal(got, want) {
				t.Fatalf("seed %d on %s: the bytes differ", seed, set.Name)
			}
		}
	}
}

func TestResamplingIsExact(t *testing.T) {
	exactly(t, func(set *kernel.Set, random *rand.Rand, got, want []uint8) {
		const spareRows = 5
		r := kernel.Resample{Out: got, Taps: 1 + random.IntN(4), Columns: 1 + random.IntN(100)}
		r.InStride, r.OutStride = r.Columns+random.IntN(3), r.Columns+random.IntN(3)
		r.In = randomLevels(random, (r.Taps+spareRows)*r.InStride)
		for y := range 1 + random.IntN(4) {
			first, weights := random.IntN(spareRows), []int32{1 << kernel.WeightBits}
			for range r.Taps - 1 { // the weights add up to one, and some are negative
				moved := random.Int32N(1 << kernel.WeightBits / 3)
				weights = append(weights, -moved)
				weights[0] += moved
			}
			r.Firsts, r.Weights = append(r.Firsts, int32(first)), append(r.Weights, weights...)
			for x := range r.Columns {
				var sum float64
				for k, weight := range weights {
					sum += float64(weight) * float64(r.In[(first+k)*r.InStride+x]) / (1 << kernel.WeightBits)
				}
				want[y*r.OutStride+x] = uint8(min(max(math.Floor(sum+0.5), 0), 255))
			}
		}
		set.Resample(&r)
	})
}

func TestTransposingIsExact(t *testing.T) {
	exactly(t, func(set *kernel.Set, random *rand.Rand, got, want []uint8) {
		m := kernel.Transpose{Out: got, Rows: 1 + random.IntN(70), Columns: 1 + random.IntN(70)}
		m.InStride, m.OutStride = m.Columns+random.IntN(3), m.Rows+random.IntN(3)
		m.In = randomLevels(random, m.Rows*m.InStride)
		for i := range m.Rows * m.Columns {
			x, y := i%m.Columns, i/m.Columns
			want[x*m.OutStride+y] = m.In[y*m.InStride+x]
		}
		set.Transpose(&m)
	})
}

func TestRoutinesOnPixelsCheckTheirBounds(t *testing.T) {
	set, row, one := dispatch.Available()[0], make([]uint8, 64), []int32{1}
	for i, call := range []func(){
		func() {
			set.Resample(&kernel.Resample{Out: row, In: row, InStride: 1, Firsts: one, Weights: one, Taps: 1, Columns: 64})
		},
		func() {
			set.Resample(&kernel.Resample{Out: row, In: row, InStride: 1, Firsts: []int32{-1}, Weights: one, Taps: 1, Columns: 32})
		},
		func() { set.Transpose(&kernel.Transpose{Out: row, In: row, OutStride: 16, Rows: 16, Columns: 16}) },
		func() { set.Upsample(&kernel.Upsample{Out: row, Near: row, Far: row}) },
		func() { set.YCbCrToRGB(&kernel.Colours{Out: row, First: row, Second: row, Third: row}) },
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it went beyond its buffer")
				}
			}()
			call()
		})
	}
}

package kernel_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// rig deals out random buffers with guard values around them. Two rigs of one seed deal the
// same, so a routine and its twin must leave them the same, guards included.
type rig struct {
	*rand.Rand
	*kernel.Set
	buffers [][]float32
}

func (b *rig) values(n int) []float32 {
	const guard = 80
	buffer := make([]float32, n+2*guard)
	for i := range buffer {
		buffer[i] = 8*b.Float32() - 4
	}
	b.buffers = append(b.buffers, buffer)
	return buffer[guard : guard+n : guard+n]
}

func (b *rig) offsets(n, below int) []int32 {
	table := make([]int32, n)
	for i := range table {
		table[i] = int32(b.IntN(below))
	}
	return table
}

// apart is n offsets in random order that are at least gap from each other.
func (b *rig) apart(n, gap int) []int32 {
	table := make([]int32, n)
	for i, place := range b.Perm(n) {
		table[i] = int32(place * gap)
	}
	return table
}

func (b *rig) view(e kernel.Extent, extra int) kernel.View {
	v := kernel.View{Pixel: e.Channels + b.IntN(3)}
	v.Row = v.Pixel*e.Pixels + b.IntN(3)
	v.Data = b.values(v.Row*e.Rows + extra)
	return v
}

// agree runs a case on each instruction set and on its twin. The tolerance is for values near 1.
func agree(t *testing.T, name string, tolerance float64, run func(*rig)) {
	t.Helper()
	sets := dispatch.Available()
	for _, set := range sets[:len(sets)-1] { // the last is its own twin
		for seed := range uint64(4) {
			got, want := &rig{Rand: rand.New(rand.NewPCG(seed, 1)), Set: set}, &rig{Rand: rand.New(rand.NewPCG(seed, 1)), Set: set.Twin()}
			run(got)
			run(want)
			for i, buffer := range want.buffers {
				for j, value := range buffer {
					if difference := math.Abs(float64(got.buffers[i][j] - value)); !(difference <= tolerance*max(1, math.Abs(float64(value)))) {
						t.Fatalf("%s on %s, seed %d: value %d of buffer %d is %g, not %g", name, set.Name, seed, j, i, got.buffers[i][j], value)
					}
				}
			}
		}
	}
}

const epsilon = 1.0 / (1 << 23)

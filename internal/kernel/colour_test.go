package kernel_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func TestUpsamplingIsExact(t *testing.T) {
	exactly(t, func(set *kernel.Set, random *rand.Rand, got, want []uint8) {
		samples := 1 + random.IntN(110)
		near, far, biases := randomLevels(random, samples), randomLevels(random, samples), []int{8, 4}
		for x := range 2 * samples {
			own, next := x/2, min(max(x/2+x%2*2-1, 0), samples-1)
			want[x] = uint8((9*int(near[own]) + 3*int(near[next]) + 3*int(far[own]) + int(far[next]) + biases[x%2]) / 16)
		}
		set.Upsample(&kernel.Upsample{Out: got, Near: near, Far: far, EvenBias: 8, OddBias: 4})
	})
}

func TestPackingIsExact(t *testing.T) {
	exactly(t, func(set *kernel.Set, random *rand.Rand, got, want []uint8) {
		n := 1 + random.IntN(110)
		planes := randomLevels(random, 3*n)
		for i := range planes {
			want[i] = planes[i%3*n+i/3]
		}
		set.PackRGB(&kernel.Colours{Out: got, First: planes[:n], Second: planes[n:], Third: planes[2*n:]})
	})
}

// Luma is only added, so a few of its levels with every chroma cover all the rounding.
func TestEveryChromaIsConvertedAsLibjpegDoes(t *testing.T) {
	fixed := func(share float64) int { return int(share*65536 + 0.5) }
	var c kernel.Colours
	var want []uint8
	for i := range 4<<16 + 5 {
		y, cb, cr := i>>16%4*85, i>>8&255-128, i&255-128
		c.First, c.Second, c.Third = append(c.First, uint8(y)), append(c.Second, uint8(cb+128)), append(c.Third, uint8(cr+128))
		for _, chroma := range []int{fixed(1.402) * cr, -fixed(0.34414)*cb - fixed(0.71414)*cr, fixed(1.772) * cb} {
			want = append(want, uint8(min(max(y+(chroma+1<<15)>>16, 0), 255)))
		}
	}
	for _, set := range dispatch.Available() {
		c.Out = make([]uint8, len(want))
		if set.YCbCrToRGB(&c); !slices.Equal(c.Out, want) {
			t.Errorf("the bytes differ on %s", set.Name)
		}
	}
}

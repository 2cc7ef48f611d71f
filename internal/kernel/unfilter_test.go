package kernel_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// predicted is a filter's prediction, in the words of PNG's specification.
func predicted(filter kernel.RowFilter, a, b, c int) int {
	distance := func(to int) int { return max(a+b-c-to, to-(a+b-c)) }
	nearest := slices.MinFunc([]int{a, b, c}, func(x, y int) int { return distance(x) - distance(y) })
	return []int{0, a, b, (a + b) / 2, nearest}[filter]
}

func TestUnfilteringIsExact(t *testing.T) {
	for _, set := range dispatch.Available() {
		for seed := range uint64(2000) {
			random := rand.New(rand.NewPCG(seed, 1))
			filter, pixel, levels := kernel.RowFilter(seed)%kernel.RowFilters, 1+random.IntN(8), 4<<random.IntN(7) // Few levels make ties.
			size := pixel * (1 + random.IntN(40))
			row := func() []uint8 {
				bytes := make([]uint8, size+kernel.UnfilterSlack)
				for i := range bytes {
					bytes[i] = uint8(random.IntN(levels))
				}
				return bytes
			}
			guarded, want := make([]uint8, size+kernel.UnfilterSlack+2), row()[:size]
			u := kernel.Unfilter{Out: guarded[1 : len(guarded)-1], In: row(), Above: row(), Bytes: size, Pixel: pixel}
			for i, value := range want {
				var left, corner uint8
				if i >= pixel {
					left, corner = want[i-pixel], u.Above[i-pixel]
				}
				u.In[i] = value - uint8(predicted(filter, int(left), int(u.Above[i]), int(corner)))
			}
			if set.UnfilterRow(filter, &u); !slices.Equal(u.Out[:size], want) || guarded[0] != 0 || guarded[len(guarded)-1] != 0 {
				t.Fatalf("seed %d on %s: %v, not %v", seed, set.Name, guarded, want)
			}
		}
	}
}

func TestRowsOfWrongSizesReachNoRoutine(t *testing.T) {
	set := kernel.NewSet(kernel.AVX2, kernel.Routines{Unfilter: [kernel.RowFilters]func(*kernel.Unfilter){
		kernel.FilterSub: func(u *kernel.Unfilter) { t.Errorf("it was given %d bytes in pixels of %d", u.Bytes, u.Pixel) },
	}})
	long, short := make([]uint8, 9+kernel.UnfilterSlack), make([]uint8, 8+kernel.UnfilterSlack)
	for _, u := range []kernel.Unfilter{
		{Out: short, In: long, Above: long, Bytes: 9, Pixel: 1},
		{Out: long, In: short, Above: long, Bytes: 9, Pixel: 1},
		{Out: long, In: long, Above: short, Bytes: 9, Pixel: 1},
		{Out: long, In: long, Above: long, Bytes: 0, Pixel: 1},
		{Out: long, In: long, Above: long, Bytes: 9, Pixel: 0},
		{Out: long, In: long, Above: long, Bytes: 9, Pixel: 9},
	} {
		func() {
			defer func() { _ = recover() }()
			set.UnfilterRow(kernel.FilterSub, &u)
		}()
	}
}

package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

// The worst cases for overflow are among them: the deepest product, of the largest inputs and weights.
func TestGroupedBytesAreNearTheExactProducts(t *testing.T) {
	eachSetWith(kernel.Int8, 12, func(b *rig) {
		if !b.GroupsBytes() {
			return
		}
		depth, width := []int{2, 22, kernel.MostGroupedDepth}[b.IntN(3)], (1+b.IntN(3))*b.Lanes
		columns := []struct {
			level func() int
			error float64 // at most, in a weight
		}{
			{func() int { return 127 }, 1},
			{func() int { return -127 }, 1},
			{func() int { return b.IntN(65) - 32 }, 0}, // these fit as they are
			{func() int { return b.IntN(129) - 64 }, 1.25},
			{func() int { return b.IntN(255) - 127 }, 2.2},
		}
		inputs := []func() int{func() int { return 255 }, func() int { return 255 * b.IntN(2) }, func() int { return b.IntN(256) }}
		g := kernel.Gemm{
			B: make([]float32, kernel.GroupedRows(depth)*width), C: b.values(len(inputs) * width), Width: width, StrideB: width,
			Depth: b.apart(depth, 1), Precision: kernel.Int8, Scale: slices.Repeat([]float32{1.0 / kernel.GroupUnit}, width),
		}
		for row, input := range inputs {
			g.Rows, g.Out = append(g.Rows, int32(row*depth)), append(g.Out, int32(row*width))
			for range depth {
				g.A = append(g.A, fourBytes(input))
			}
		}
		weights := make([]float32, depth*width)
		for i := range weights {
			weights[i] = fourBytes(columns[i%width%len(columns)].level)
		}
		totals := kernel.GroupBytes(g.B, weights, width)
		b.Gemm(&g)
		for i, got := range g.C {
			row, column := i/width, i%width
			var want, bound float64
			for k, offset := range g.Depth {
				x, y := math.Float32bits(g.A[g.Rows[row]+offset]), math.Float32bits(weights[k*width+column])
				for shift := 0; shift < 32; shift += 8 {
					want += float64(uint8(x>>shift)) * float64(int8(y>>shift))
					bound += float64(uint8(x>>shift)) * columns[column%len(columns)].error
				}
			}
			if !(math.Abs(float64(got)-want) <= bound+math.Abs(want)*epsilon) {
				t.Fatalf("%s: row %d and column %d give %g, not within %g of %g", b.Name, row, column, got, bound, want)
			}
			if total := float32(255*totals[column]) / kernel.GroupUnit; row == 0 && got != total {
				t.Fatalf("%s: column %d gives %g for inputs of 255, and its total %g", b.Name, column, got, total)
			}
		}
	})
}

func fourBytes(next func() int) float32 {
	var word uint32
	for range 4 {
		word = word<<8 | uint32(uint8(next()))
	}
	return math.Float32frombits(word)
}

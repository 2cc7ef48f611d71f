package kernel_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

func (b *rig) gemm(rows, depth, width int) *kernel.Gemm {
	g := &kernel.Gemm{Width: width, StrideB: width + b.IntN(3), Repeats: 1 + b.IntN(2), StepA: 5, StepB: 3, StepC: width}
	g.Rows, g.Depth, g.Out = b.offsets(rows, 50), b.offsets(depth, 50), b.apart(rows, 2*width+1)
	for k := 1; k < depth && rows%2 == depth%2; k++ { // runs, as a filter's taps make
		if k < 4 || b.IntN(3) > 0 {
			g.Depth[k] = g.Depth[k-1] + 1
		}
	}
	g.A, g.B, g.C = b.values(105+depth+width), b.values(depth*g.StrideB+3), b.values(rows*(2*width+1))
	g.Activation, g.Ahead = []kernel.Activation{kernel.Identity, kernel.ReLU, kernel.ReLU6, kernel.HardSwish}[b.IntN(4)], g.B[:b.IntN(len(g.B))]
	g.Bias = [][]float32{nil, b.values(2 * width)}[b.IntN(2)]
	g.Add = [][]float32{nil, g.C, b.values(len(g.C))}[b.IntN(3)]
	return g
}

func TestGemmAtEveryTileEdge(t *testing.T) {
	for rows := 1; rows <= 19; rows++ {
		for _, depth := range []int{0, 1, 7, 12} {
			tolerance := 16 * float64(depth+2) * epsilon // each term is at most 16
			agree(t, fmt.Sprintf("gemm of %d rows, %d deep", rows, depth), tolerance, func(b *rig) {
				for width := b.Lanes; width <= b.MaxWidth(); width += b.Lanes {
					b.Gemm(b.gemm(rows, depth, width))
					b.Depthwise(b.gemm(rows, depth, width))
				}
				if g := b.gemm(rows, depth, b.Lanes); b.HasPairs() && depth > 0 {
					g.Out, g.Bias, g.Activation = slices.Concat(g.Out, g.Out), nil, kernel.Identity
					for i := range rows { // the second rows lie in the gaps, and one is not wanted
						g.Out[rows+i] += int32(b.Lanes)
					}
					g.Repeats, g.Out[b.IntN(2*rows)] = 1, -1
					b.Pairs(g)
				}
			})
		}
	}
}

func TestNarrowProducts(t *testing.T) {
	for rows := 1; rows <= 19; rows++ {
		agree(t, fmt.Sprint("narrow gemm of ", rows, " rows"), 16*16*epsilon, func(b *rig) {
			for _, precision := range []kernel.Precision{kernel.BFloat16, kernel.Int8} {
				for width := b.Lanes; width <= b.MaxWidth() && b.Has(precision); width += b.Lanes {
					g := b.gemm(rows, 7, width)
					g.Precision, g.Scale = precision, slices.Repeat([]float32{1.0 / 4096, 1.0 / 8192}, width)
					g.A, g.B = b.narrowed(len(g.A), precision).Data, b.narrowed(len(g.B), precision).Data
					b.Gemm(g)
				}
			}
		})
	}
}

func TestProductsRoundOnlyWhatTheyStore(t *testing.T) {
	eachNarrowSet(200, func(b *rig) {
		e := kernel.Extent{1, 1 + b.IntN(19), (1 + b.IntN(4)) * b.Lanes}
		g, size := b.gemm(e.Pixels, 3, e.Channels), e.Pixels*e.Channels
		add, out := b.narrowed(size, kernel.Precision(b.IntN(3))), b.convert(kernel.View{Data: b.values(size)}, e, kernel.Precision(b.IntN(3)))
		g.Repeats, g.Out, g.C, g.Add = 1, b.apart(e.Pixels, e.Channels), b.values(size), b.convert(add, kernel.Extent{1, 1, size}, kernel.Float32).Data
		b.Gemm(g)
		want := g.C
		g.C, g.FormatC, g.Add, g.FormatAdd = out.Data, out.Format, add.Data, add.Format
		b.Gemm(g)
		roundsTo(t, b, out, e, want)
	})
}

package kernel_test

import (
	"fmt"
	"math"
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
					if precision == kernel.Int8 && b.GroupsBytes() {
						levels := b.narrowed(12*width, precision).Data[:12*width]
						g.Depth, g.B, g.StrideB, g.StepB = b.offsets(12, 50), make([]float32, kernel.GroupedRows(12)*width), width, 0
						kernel.GroupBytes(g.B, levels, width)
					}
					b.Gemm(g)
				}
			}
		})
	}
}

func TestProductsRoundOnlyWhatTheyStore(t *testing.T) {
	eachSetWith(kernel.Int8, 200, func(b *rig) {
		e := kernel.Extent{1, 1 + b.IntN(19), (1 + b.IntN(b.MaxWidth()/b.Lanes)) * b.Lanes}
		g, size := b.gemm(e.Pixels, 3, e.Channels), e.Pixels*e.Channels
		add, out := b.narrowed(size, b.anyStored(3)), b.convert(kernel.View{Data: b.values(size)}, e, b.anyStored(3))
		g.Repeats, g.Out, g.C, g.Add = 1, b.apart(e.Pixels, e.Channels), b.values(size), b.convert(add, kernel.Extent{1, 1, size}, kernel.Float32).Data
		b.Gemm(g)
		want := g.C
		g.C, g.FormatC, g.Add, g.FormatAdd = out.Data, out.Format, add.Data, add.Format
		b.Gemm(g)
		roundsTo(t, b, out, e, want)
	})
}

// The worst case for overflow is among them: a row and a column that are parallel.
func TestInt16ProductsAreNearTheExactOnes(t *testing.T) {
	eachSetWith(kernel.Int16, 60, func(b *rig) {
		rows, taps, channels, width := 1+b.IntN(19), 1+b.IntN(3), (1+b.IntN(40))*b.Lanes, (1+b.IntN(3))*b.Lanes
		depth, stride := taps*channels, taps*channels/2+1
		x, weights := b.values(rows*depth), b.values(depth*width)
		for k := range depth {
			weights[k*width], weights[k*width+1] = 1e6*x[k], 0
		}
		x[len(x)-1] *= 1e4 // One value is nearly all of its row.
		table := func(n, step int) (offsets []int32) {
			for i := range n {
				offsets = append(offsets, int32(i*step))
			}
			return offsets
		}
		g := kernel.Gemm{
			A: b.values(rows * stride), B: b.values(stride * width), C: b.values(rows * width), Precision: kernel.Int16,
			Rows: table(rows, stride), Out: table(rows, width), Depth: table(depth/2, 1), StrideB: width, Width: width,
		}
		b.QuantiseRows(&kernel.Quantise{Out: g.A, X: x, Channels: channels, From: table(rows, depth), To: g.Rows, Taps: table(taps, channels)})
		b.QuantiseColumns(&kernel.Quantise{Out: g.B, X: weights, Channels: width, Pairs: depth / 2})
		b.Gemm(&g)
		for i, got := range g.C {
			var want, left, right float64
			for k, value := range x[i/width*depth:][:depth] {
				a, w := float64(value), float64(weights[k*width+i%width])
				want, left, right = want+a*w, left+a*a, right+w*w
			}
			if bound := 3 * math.Sqrt(left*right) / kernel.Int16Length; !(math.Abs(float64(got)-want) <= bound) {
				t.Fatalf("%s: value %d is %g, not within %g of %g", b.Name, i, got, bound, want)
			}
		}
	})
}

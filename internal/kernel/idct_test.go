package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// randomIDCT has two groups, and bytes around its rows that must stay zero.
func randomIDCT(seed uint64, n, largestCoefficient, largestStep int) *kernel.IDCT {
	random := rand.New(rand.NewPCG(seed, 1))
	stride := 2*kernel.IDCTBlocks*n + 3
	t := &kernel.IDCT{Steps: new([kernel.IDCTGroup]int16), Out: make([]uint8, (n+1)*stride), Stride: stride}
	for i := range t.Steps {
		t.Steps[i] = int16(1 + random.IntN(largestStep))
	}
	for range 2 * kernel.IDCTGroup {
		t.Coefficients = append(t.Coefficients, int16(random.IntN(2*largestCoefficient)-largestCoefficient))
	}
	return t
}

// meanOfCosine averages a basis function over the samples that become sample i of n.
func meanOfCosine(frequency, i, n int) (mean float64) {
	for x := i * 8 / n; x < (i+1)*8/n; x++ {
		mean += math.Cos(float64((2*x+1)*frequency)*math.Pi/16) / 2 * float64(n) / 8
	}
	if frequency == 0 {
		mean /= math.Sqrt2
	}
	return mean
}

func TestInverseDCTFollowsTheDefinition(t *testing.T) {
	for _, set := range dispatch.Available() {
		for n, basis := range kernel.IDCTBases {
			args := randomIDCT(1, n, 30, 6)
			coefficients := slices.Clone(args.Coefficients)
			set.InverseDCT(basis, args)
			for i, got := range args.Out {
				y, block, x, want := i/args.Stride, i%args.Stride/n, i%args.Stride%n, 0.0
				if y < n && block < 2*kernel.IDCTBlocks {
					for k := range 64 {
						at := kernel.IDCTIndex(k/8, k%8) + block%kernel.IDCTBlocks*2
						value := coefficients[block/kernel.IDCTBlocks*kernel.IDCTGroup+at] * args.Steps[at]
						want += float64(value) * meanOfCosine(k/8, y, n) * meanOfCosine(k%8, x, n)
					}
					want = min(max(want+128, 0), 255)
				}
				if math.Abs(float64(got)-want) > 0.8 { // Both passes round.
					t.Fatalf("%s, size %d: byte %d is %d, not %.2f", set.Name, n, i, got, want)
				}
			}
			if slices.ContainsFunc(args.Coefficients, func(c int16) bool { return c != 0 }) {
				t.Errorf("%s, size %d: coefficients are left", set.Name, n)
			}
		}
	}
}

func TestInverseDCTIsTheSameOnEverySetEvenWhereItOverflows(t *testing.T) {
	for _, set := range dispatch.Available() {
		for n, basis := range kernel.IDCTBases {
			for seed := range uint64(16) {
				got, want := randomIDCT(seed, n, 1<<seed, 300), randomIDCT(seed, n, 1<<seed, 300)
				set.InverseDCT(basis, got)
				if kernel.Portable().InverseDCT(basis, want); !slices.Equal(got.Out, want.Out) {
					t.Errorf("%s, size %d, seed %d: the bytes differ", set.Name, n, seed)
				}
			}
		}
	}
}

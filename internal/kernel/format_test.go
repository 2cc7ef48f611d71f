package kernel_test

import (
	"math/rand/v2"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

// narrowed is at least so many words of random values in a precision.
func (b *rig) narrowed(words int, p kernel.Precision) kernel.View {
	e := kernel.Extent{1, 1, (words/b.Lanes + 1) * b.Lanes * p.Terms()}
	return b.convert(kernel.View{Data: b.values(e.Channels)}, e, p)
}

func (b *rig) convert(from kernel.View, e kernel.Extent, p kernel.Precision) kernel.View {
	to := kernel.View{Data: make([]float32, e.Rows*e.Pixels*e.Channels>>p), Pixel: e.Channels >> p, Row: e.Pixels * e.Channels >> p}
	to.Format = []kernel.Format{{}, {Precision: kernel.BFloat16}, b.Bytes(-3, 3.5)}[p]
	b.Map(kernel.Copy, &kernel.Map{Extent: e, Out: to, X: from})
	return to
}

// anyStored is one of the first few precisions, of those that the set has.
func (b *rig) anyStored(few int) kernel.Precision {
	for {
		if p := kernel.Precision(b.IntN(few)); b.Has(p) {
			return p
		}
	}
}

// eachSetWith runs a case on the twins and on this processor's assembly, where they have a precision.
func eachSetWith(p kernel.Precision, seeds uint64, run func(*rig)) {
	for _, set := range append(kernel.Twins(), dispatch.Available()...) {
		if !set.Has(p) {
			continue
		}
		for seed := range seeds {
			run(&rig{Rand: rand.New(rand.NewPCG(seed, 1)), Set: set})
		}
	}
}

// roundsTo checks that a view holds the given values, rounded by the portable code.
func roundsTo(t *testing.T, b *rig, got kernel.View, e kernel.Extent, want []float32) {
	t.Helper()
	rounded := make([]float32, 1)
	for i, value := range b.convert(got, e, kernel.Float32).Data {
		if got.Set(rounded, 0, want[i]); value != got.Get(rounded, 0) {
			t.Fatalf("%s: value %d in %v is %g, not %g", b.Name, i, got.Format, value, got.Get(rounded, 0))
		}
	}
}

func TestInterleavingKeepsBothValues(t *testing.T) {
	eachSetWith(kernel.BFloat16, 4, func(b *rig) {
		p := kernel.Interleave{make([]float32, 3*b.Lanes), b.values(3 * b.Lanes), b.values(3 * b.Lanes)}
		b.Interleave(&p)
		var want []float32
		for i := range p.X {
			want = append(want, p.X[i], p.Y[i])
		}
		roundsTo(t, b, kernel.View{Data: p.Out, Format: kernel.Format{Precision: kernel.BFloat16}}, kernel.Extent{1, 1, len(want)}, want)
	})
}

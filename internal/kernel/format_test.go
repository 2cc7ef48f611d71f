package kernel

import (
	"math/rand/v2"
	"testing"
)

// narrowed is at least so many words of random values in a precision.
func (b *rig) narrowed(words int, p Precision) View {
	e := Extent{1, 1, (words/b.Lanes + 1) * b.Lanes * p.Terms()}
	return b.convert(View{Data: b.values(e.Channels)}, e, p)
}

func (b *rig) convert(from View, e Extent, p Precision) View {
	to := View{Data: make([]float32, e.Rows*e.Pixels*e.Channels>>p), Pixel: e.Channels >> p, Row: e.Pixels * e.Channels >> p}
	to.Format = []Format{{}, {Precision: BFloat16}, Bytes(-3, 3.5)}[p]
	b.Map(Copy, &Map{Extent: e, Out: to, X: from})
	return to
}

// eachNarrowSet runs a case on the best set and on its twin.
func eachNarrowSet(t *testing.T, seeds uint64, run func(*rig)) {
	t.Helper()
	set := Available()[0]
	if !set.Has(BFloat16) || !set.Has(Int8) {
		t.Skip("this processor does not have both narrow precisions")
	}
	for seed := range seeds {
		run(&rig{Rand: rand.New(rand.NewPCG(seed, 1)), Set: []*Set{set, set.Twin()}[seed%2]})
	}
}

// roundsTo checks that a view holds the given values, rounded by the portable code.
func roundsTo(t *testing.T, b *rig, got View, e Extent, want []float32) {
	t.Helper()
	rounded := make([]float32, 1)
	for i, value := range b.convert(got, e, Float32).Data {
		if got.set(rounded, 0, want[i]); value != got.get(rounded, 0) {
			t.Fatalf("%s: value %d in %v is %g, not %g", b.Name, i, got.Format, value, got.get(rounded, 0))
		}
	}
}

func TestPairsHoldBothValues(t *testing.T) {
	eachNarrowSet(t, 4, func(b *rig) {
		p := Pairing{make([]float32, 3*b.Lanes), b.values(3 * b.Lanes), b.values(3 * b.Lanes)}
		b.Pair(&p)
		var want []float32
		for i := range p.X {
			want = append(want, p.X[i], p.Y[i])
		}
		roundsTo(t, b, View{Data: p.Out, Format: Format{Precision: BFloat16}}, Extent{1, 1, len(want)}, want)
	})
}

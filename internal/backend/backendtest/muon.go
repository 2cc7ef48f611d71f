package backendtest

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

func muonFollowsItsDefinition(t *testing.T, device backend.Device) {
	const rate, momentum = 0.2, 0.6
	for _, c := range []struct{ channels, filters, kernel int }{{17, 83, 3}, {5, 7, 3}, {3, 40, 1}} {
		b := Build(1, graph.Shape{H: 3, W: 3, C: c.channels}).Conv(c.filters, c.kernel, 1)
		training := must(device.NewTraining(b.Graph, backend.Options{Batch: 1}))
		p, rates := training.Params()[0], Rates(training)
		rates[0].Learning, rates[0].Muon = rate, true
		want, m := Widen(p.Data), make([]float64, len(p.Data))
		for step := range 3 {
			gradient, direction := b.Random(len(want), 0, 1), make([]float64, len(want))
			if step == 0 {
				clear(gradient) // which has no direction
			}
			must(0, training.Set(backend.Gradient, p, gradient))
			must(0, training.Update(backend.Update{Rates: rates, MuonMomentum: momentum}))
			for i, g := range Widen(gradient) {
				m[i] = momentum*m[i] + g
				direction[i] = g + momentum*m[i]
			}
			before := norm(want)
			for i, value := range newtonSchulz(direction, c.filters) {
				want[i] -= rate * before / math.Sqrt(float64(min(c.filters, len(want)/c.filters))) * value
			}
			want = scaled(want, before/norm(want))
		}
		must(0, training.Store())
		Near(t, "the weights", p.Data, want)
		Near(t, "the momentum", must(training.Get(backend.Moment1, p)), m)
	}
}

// newtonSchulz is the usual form, X <- aX + b(XXᵀ)X + c(XXᵀ)²X, on a matrix of so many rows.
func newtonSchulz(x []float64, height int) []float64 {
	x = scaled(x, 1/max(norm(x), 1e-30))
	width := len(x) / height
	for range 3 {
		rows := slices.Collect(slices.Chunk(x, width))
		timesGram := func(y []float64) []float64 {
			product := make([]float64, len(y))
			for i := range rows {
				for j := range rows {
					gram := Dot(rows[i], rows[j])
					for k := range width {
						product[i*width+k] += gram * y[j*width+k]
					}
				}
			}
			return product
		}
		once := timesGram(x)
		for i, twice := range timesGram(once) {
			x[i] = 3.4445*x[i] - 4.775*once[i] + 2.0315*twice
		}
	}
	return x
}

func norm(x []float64) float64 { return math.Sqrt(Dot(x, x)) }

func scaled(x []float64, factor float64) []float64 {
	for i := range x {
		x[i] *= factor
	}
	return x
}

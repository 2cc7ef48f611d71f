package backendtest

import (
	"math"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// Smooth is a random network of the layers that can be narrowed, with no kink for rounding to cross.
func Smooth(seed uint64) *Builder {
	b := Build(seed, graph.Shape{H: 5 + int(seed%6), W: 4 + int(seed%11), C: 2 + int(seed%9)})
	b.Conv(b.Pick(10, 16, 33, 64), 1, 1).Then(graph.Tanh).Grouped(b.Pick(9, 32, 70), 1, b.Window(true)).Then(graph.SiLU)
	return b.Conv(64, 1, 1).Grouped(64, b.Pick(1, 2, 16), b.Window(false)).Then(graph.Tanh).Dense(12)
}

// Differs is the size of the difference of two tensors, relative to the size of the second.
func Differs(got, want []float32) float64 {
	difference := Widen(got)
	for i := range difference {
		difference[i] -= float64(want[i])
	}
	return math.Sqrt(Dot(difference, difference) / max(Dot(Widen(want), Widen(want)), math.SmallestNonzeroFloat32))
}

// BFloat16Tolerance is that of [Differs] after some ten direct products with operands of eight bits,
// or three of Winograd's with five times their error.
const BFloat16Tolerance = 8.0 / 256

// CompareBFloat16 checks the output and every gradient against float32, on a batch with one image
// too few. It returns the plan in bfloat16.
func CompareBFloat16(t *testing.T, device backend.Device, b *Builder, batch int) backend.Training {
	t.Helper()
	x, dOut := b.Random((batch-1)*b.Shape(graph.Input).Size(), 0, 1), b.Random((batch-1)*b.LastShape().Size(), 0, 1)
	wide := must(device.NewTraining(b.Graph, backend.Options{Batch: batch}))
	narrow := must(device.NewTraining(b.Graph, backend.Options{Batch: batch, BFloat16: true}))
	if off := Differs(Forward(narrow, x, 0), Forward(wide, x, 0)); !(off < BFloat16Tolerance) {
		t.Errorf("the output is off by %g", off)
	}
	must(0, narrow.Backward(dOut, nil))
	must(0, wide.Backward(dOut, nil))
	for _, p := range wide.Params() {
		if off := Differs(must(narrow.Get(backend.Gradient, p)), must(wide.Get(backend.Gradient, p))); !(off < BFloat16Tolerance) {
			t.Errorf("the gradient of %s is off by %g", p.Name, off)
		}
	}
	return narrow
}

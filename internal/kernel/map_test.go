package kernel_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func (b *rig) window() *kernel.Map {
	m := &kernel.Map{Extent: kernel.Extent{1 + b.IntN(3), 1 + b.IntN(5), (1 + b.IntN(3)) * b.Lanes}, Value: b.Float32(), Taps: b.offsets(1+b.IntN(9), 40)}
	if b.IntN(3) == 0 { // a row of several groups
		m.Extent = kernel.Extent{1, 5 + b.IntN(9), 256}
	}
	m.Out, m.X, m.Y = b.view(m.Extent, 40), b.view(m.Extent, 40), b.view(m.Extent, 0)
	for _, field := range []*[]float32{&m.Scale, &m.Shift, &m.A, &m.B, &m.C, &m.Sum1, &m.Sum2} {
		*field = b.values(m.Channels)
	}
	return m
}

func TestMaps(t *testing.T) {
	for op := range kernel.MapOps {
		agree(t, fmt.Sprint("map ", op), 64*epsilon, func(b *rig) {
			m := b.window()
			for i := range m.Y.Data {
				m.Y.Data[i] = float32(b.IntN(len(m.Taps)))
			}
			b.Map(op, m)
		})
	}
}

func TestMapsRoundOnlyWhatTheyStore(t *testing.T) {
	eachSetWith(kernel.Int8, 96, func(b *rig) {
		mixed, out := b.window(), b.anyStored(3)
		e, whole := mixed.Extent, *mixed
		mixed.Out, mixed.X, mixed.Y = b.convert(mixed.Out, e, out), b.convert(mixed.X, e, b.anyStored(2)), b.convert(mixed.Y, e, b.anyStored(2))
		whole.Out, whole.X, whole.Y = b.convert(mixed.Out, e, kernel.Float32), b.convert(mixed.X, e, kernel.Float32), b.convert(mixed.Y, e, kernel.Float32)
		for _, m := range []*kernel.Map{mixed, &whole} {
			if out == kernel.Int8 {
				b.Map(kernel.Multiply, m)
			} else {
				b.Activated(kernel.Backprop, kernel.ReLU, m)
			}
		}
		roundsTo(t, b, mixed.Out, e, whole.Out.Data)
	})
}

func TestActivations(t *testing.T) {
	for f := range kernel.Activations {
		for op, tolerance := range []float64{kernel.Activate: 16 * epsilon, kernel.Reduce: 1024 * epsilon, kernel.Backprop: 256 * epsilon} {
			agree(t, fmt.Sprint("routine ", op, " of activation ", f), tolerance, func(b *rig) {
				b.Activated(kernel.ActivatedOp(op), f, b.window())
			})
		}
	}
}

func TestActivationsPassNaNOnAndSurviveHugeValues(t *testing.T) {
	for _, set := range dispatch.Available() {
		for f := range kernel.Activations {
			x, ones := make([]float32, set.Lanes), make([]float32, set.Lanes)
			x[0], x[1], x[2] = float32(math.NaN()), 1e30, -1e4
			ones[0], ones[1], ones[2] = 1, 1, 1
			set.Activated(kernel.Activate, f, &kernel.Map{Extent: kernel.Extent{1, 1, set.Lanes}, Out: kernel.View{Data: x}, X: kernel.View{Data: x}, Scale: ones, Shift: make([]float32, set.Lanes)})
			if !math.IsNaN(float64(x[0])) || x[1] != f.Value(1e30) || math.Abs(float64(x[2]-f.Value(-1e4))) > 1e-7 {
				t.Errorf("activation %d on %s makes %v of NaN, 1e30 and -1e4", f, set.Name, x[:3])
			}
		}
	}
}

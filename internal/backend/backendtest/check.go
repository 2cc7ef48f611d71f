// Package backendtest holds what every back end must pass: a table of networks, a float64 reference
// for them, and the rules of training.
package backendtest

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// Target is one way to run a back end.
type Target struct {
	Name   string
	Device backend.Device
	// Poison fills a plan's working memory with NaN, which no later run may pick up.
	Poison func(backend.Plan)
}

// CheckCases checks each of the [Cases].
func CheckCases(t *testing.T, targets ...Target) {
	for name, c := range Cases {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && slices.Contains([]string{"bottlenecks", "winograd, many channels", "winograd 3x3 with a stride"}, name) {
				t.Skip("its reference takes minutes under the race detector or an emulator")
			}
			t.Parallel()
			b := Build(1, c.In)
			c.Layers(b)
			check(t, b, c.Images, targets)
		})
	}
}

// CheckRandomNetworks checks small networks of random layers.
func CheckRandomNetworks(t *testing.T, targets ...Target) {
	count := uint64(60)
	if testing.Short() {
		count = 10
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			b := Build(seed, graph.Shape{H: 3 + int(seed%11), W: 4 + int(seed%7), C: 1 + int(seed%4)})
			for b.Anything(); len(b.Nodes) < 7; {
				b.Anything()
			}
			check(t, b.Conv(3, 1, 1), 3+int(seed%3), targets)
		})
	}
}

// check compares every target with the reference: outputs directly, and each parameter's gradient
// with a central difference along a random direction.
func check(t *testing.T, b *Builder, images int, targets []Target) {
	t.Helper()
	x, dOut := b.Random(images*b.Shape(graph.Input).Size(), 0.2, 1), b.Random(images*b.LastShape().Size(), 0, 1)
	exact := &reference{graph: b.Graph, params: map[*graph.Param][]float64{}, training: true}
	predicted, trained, slopes := Predict(b.Graph, x), exact.run(x), map[*graph.Param]slope{}

	for i, target := range targets {
		// Every other plan gets more room than the batch needs. All first see other data, as they do in use.
		o := backend.Options{Batch: images + (i+1)%2}
		other := b.Random(o.Batch*b.Shape(graph.Input).Size(), 0, 1)
		inference := must(target.Device.NewInference(b.Graph, o))
		Run(inference, other)
		target.Poison(inference)
		Near(t, target.Name+" inference", Run(inference, x), predicted)
		single := must(target.Device.NewInference(b.Graph, backend.Options{Batch: 1}))
		Near(t, target.Name+" inference of one", Run(single, x[:len(x)/images]), predicted[:len(predicted)/images])

		training := must(target.Device.NewTraining(b.Graph, o))
		must(0, training.Backward(Forward(training, other, 0), nil))
		target.Poison(training)
		Near(t, target.Name+" training", Forward(training, x, 0), trained)
		must(0, training.Backward(dOut, nil))
		for _, p := range training.Params() {
			if slopes[p].direction == nil {
				slopes[p] = exact.slope(p, Widen(b.Random(len(p.Data), 0, 1)), dOut)
			}
			gradient := Widen(must(training.Get(backend.Gradient, p)))
			got, scale := Dot(gradient, slopes[p].direction), math.Sqrt(Dot(gradient, gradient))
			if !(math.Abs(got-slopes[p].value) <= 1e-3*scale+2e-4) {
				t.Errorf("%s: the gradient of %s has slope %g, not %g", target.Name, p.Name, got, slopes[p].value)
			}
		}
		inference.Close()
		single.Close()
		training.Close()
	}
}

// Predict gives the reference's result.
func Predict(g *graph.Graph, x []float32) []float64 {
	return (&reference{graph: g, params: map[*graph.Param][]float64{}}).run(x)
}

type slope struct {
	direction []float64
	value     float64
}

func (r *reference) slope(p *graph.Param, direction []float64, dOut []float32) slope {
	const h = 1e-8
	var losses [2]float64
	for side, step := range []float64{-h, h} {
		delete(r.params, p)
		for i, d := range direction {
			r.param(p)[i] += step * d
		}
		losses[side] = Dot(r.rerun(p), Widen(dOut))
	}
	delete(r.params, p)
	return slope{direction, (losses[1] - losses[0]) / (2 * h)}
}

// Dot is the inner product.
func Dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Near fails unless got is want, to the precision of float32 sums.
func Near(t *testing.T, what string, got []float32, want []float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s gives %d values, not %d", what, len(got), len(want))
	}
	tolerance := 1e-4 * max(1, slices.Max(want), -slices.Min(want))
	for i := range want {
		if !(math.Abs(float64(got[i])-want[i]) <= tolerance) {
			t.Fatalf("%s: value %d is %g, not %g", what, i, got[i], want[i])
		}
	}
}

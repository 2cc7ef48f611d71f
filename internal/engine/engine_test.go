package engine

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

func TestCases(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && slices.Contains([]string{"bottlenecks", "winograd, many channels", "winograd 3x3 with a stride"}, name) {
				t.Skip("its reference takes minutes under the race detector or an emulator")
			}
			t.Parallel()
			b := build(1, c.in)
			c.layers(b)
			check(t, b, c.images)
		})
	}
}

func TestRandomNetworks(t *testing.T) {
	count := uint64(60)
	if testing.Short() {
		count = 10
	}
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			b := build(seed, Shape{3 + int(seed%11), 4 + int(seed%7), 1 + int(seed%4)})
			for b.anything(); len(b.nodes) < 7; {
				b.anything()
			}
			check(t, b.conv(3, 1, 1), 3+int(seed%3))
		})
	}
}

// check compares every instruction set with the reference: outputs directly, and each parameter's
// gradient with a central difference along a random direction.
func check(t *testing.T, b *builder, images int) {
	t.Helper()
	x, dOut := b.random(images*b.Shape(Input).Size(), 0.2, 1), b.random(images*b.shape().Size(), 0, 1)
	exact := &reference{graph: b.Graph, params: map[*Param][]float64{}}
	predicted := exact.run(x)
	exact.training = true
	trained, slopes := exact.run(x), map[*Param]slope{}

	sets := kernel.Available()
	for i, set := range append(sets, sets[0].Twin()) {
		// Plans get more room than the batch needs, and first see other data, as they do in use.
		o := Options{Batch: images + i%2, Threads: []int{2, 1, 7, 3}[i%4], kernels: set}
		other := b.random(o.Batch*b.Shape(Input).Size(), 0, 1)
		inference := must(NewInference(b.Graph, o))
		must(inference.Run(other))
		poison(inference.plan)
		near(t, set.Name+" inference", must(inference.Run(x)), predicted)
		o.Batch = 1
		near(t, set.Name+" inference of one", must(must(NewInference(b.Graph, o)).Run(x[:len(x)/images])), predicted[:len(predicted)/images])

		o.Batch = len(other) / b.Shape(Input).Size()
		training := must(NewTraining(b.Graph, o))
		must(0, training.Backward(must(training.Forward(other, 0))))
		poison(training.plan)
		near(t, set.Name+" training", must(training.Forward(x, 0)), trained)
		must(0, training.Backward(dOut))
		for _, p := range training.Params() {
			if slopes[p].direction == nil {
				slopes[p] = exact.slope(p, widen(b.random(len(p.Data), 0, 1)), x, dOut)
			}
			gradient := widen(training.Get(Gradient, p))
			got, scale := dot(gradient, slopes[p].direction), math.Sqrt(dot(gradient, gradient))
			if !(math.Abs(got-slopes[p].value) <= 1e-3*scale+2e-4) {
				t.Errorf("%s: the gradient of %s has slope %g, not %g", set.Name, p.Name, got, slopes[p].value)
			}
		}
	}
}

// poison fills a plan's working memory with NaN, which no later run may pick up.
func poison(p *plan) {
	for _, m := range p.team.members {
		for _, memory := range [][]float32{m.arena, m.scratch} {
			for i := range memory {
				memory[i] = float32(math.NaN())
			}
		}
	}
}

type slope struct {
	direction []float64
	value     float64
}

func (r *reference) slope(p *Param, direction []float64, x, dOut []float32) slope {
	const h = 1e-8
	var losses [2]float64
	for side, step := range []float64{-h, h} {
		delete(r.params, p)
		for i, d := range direction {
			r.param(p)[i] += step * d
		}
		losses[side] = dot(r.run(x), widen(dOut))
	}
	delete(r.params, p)
	return slope{direction, (losses[1] - losses[0]) / (2 * h)}
}

func dot(a, b []float64) (sum float64) {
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

func near(t *testing.T, what string, got []float32, want []float64) {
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

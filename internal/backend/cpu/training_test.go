package cpu

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/graph"
)

func TestAStepAllocatesNothing(t *testing.T) {
	for name, c := range backendtest.Cases {
		b := backendtest.Build(1, c.In)
		c.Layers(b)
		o := Options{Batch: c.Images, Threads: 1, BFloat16: true}
		training, inference, x := must(newTraining(b.Graph, o)), must(newInference(b.Graph, o)), b.Random(c.Images*c.In.Size(), 0, 1)
		y := training.Signature().Room()
		update := backend.Update{Rates: backendtest.Rates(training), AdamW: true, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Step: 1}
		if count := testing.AllocsPerRun(2, func() {
			must(0, inference.Run(x, y...))
			must(0, training.Forward(x, 0, y...))
			must(0, training.Backward(y[0], nil))
			must(0, training.Update(update))
		}); count != 0 {
			t.Errorf("%s allocates %g times a step", name, count)
		}
	}
}

func TestIdleWorkersExit(t *testing.T) {
	b, x := backendtest.ResidualCase()
	inference := must(newInference(b.Graph, Options{Batch: 8, Threads: 4}))
	backendtest.Run(inference, x)
	for slices.ContainsFunc(inference.team.members, func(m *member) bool { return m.running.Load() }) {
		runtime.Gosched() // the test's time limit ends this if they never do
	}
	if again := backendtest.Run(inference, x); len(again) != 8*5 {
		t.Errorf("a run after they left gives %d values", len(again))
	}
}

func TestNoGradientBelowTheLowestLayerThatLearns(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 8, W: 8, C: 3})
	b.Freeze = true
	b.Conv(8, 3, 1).Norm().Then(graph.ReLU)
	b.Freeze = false
	for _, s := range must(newTraining(b.Dense(2).Graph, Options{Batch: 2, Threads: 1})).backward {
		if s.name != "output" && s.algorithm != "direct weight gradient" || strings.Contains(s.name, "Conv") {
			t.Errorf("the backward pass has %s in %s", s.algorithm, s.name)
		}
	}
}

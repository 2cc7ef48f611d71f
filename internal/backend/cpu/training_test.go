package cpu

import (
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func TestAStepAllocatesNothing(t *testing.T) {
	for name, c := range backendtest.Cases {
		b := backendtest.Build(1, c.In)
		c.Layers(b)
		o := plan.Target{Batch: c.Images, Threads: 1, BFloat16: true}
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

func TestNoGradientBelowTheLowestLayerThatLearns(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 8, W: 8, C: 3})
	b.Freeze = true
	b.Conv(8, 3, 1).Norm().Then(graph.ReLU)
	b.Freeze = false
	for _, s := range must(newTraining(b.Dense(2).Graph, plan.Target{Batch: 2, Threads: 1})).backward {
		if s.Name != "output" && s.Algorithm != "direct weight gradient" || strings.Contains(s.Name, "Conv") {
			t.Errorf("the backward pass has %s in %s", s.Algorithm, s.Name)
		}
	}
}

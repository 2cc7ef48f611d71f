package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
)

func TestGradientsAreCompleteWhenHandedOver(t *testing.T) {
	for name, c := range backendtest.Cases {
		b := backendtest.Build(1, c.In)
		c.Layers(b)
		training, x := must(newTraining(b.Graph, plan.Target{Batch: c.Images, Threads: 2})), b.Random(c.Images*c.In.Size(), 0, 1)
		must(0, training.Backward(backendtest.Forward(training, x, 0), nil))
		want := map[*float32][]float32{}
		for _, p := range training.learning {
			want[&p.slots[backend.Gradient][0]] = slices.Clone(p.slots[backend.Gradient])
		}
		training.zeroEach(func([]float32) {})

		// A later step that read a gradient would spread the NaNs, and one that wrote it would replace them.
		must(0, training.backwardEach(backendtest.Forward(training, x, 0), func(gradient []float32) {
			if !slices.Equal(gradient, want[&gradient[0]]) {
				t.Errorf("%s: a gradient of %d values is not complete", name, len(gradient))
			}
			delete(want, &gradient[0])
			copy(gradient, plan.Filled(len(gradient), float32(math.NaN())))
		}))
		for _, p := range training.learning {
			if want[&p.slots[backend.Gradient][0]] != nil || slices.ContainsFunc(p.slots[backend.Gradient], func(v float32) bool { return !math.IsNaN(float64(v)) }) {
				t.Errorf("%s: the gradient of %s was not handed over, or was written afterwards", name, p.Name)
			}
		}
	}
}

func TestUpperGradientsComeBeforeLowerLayersRun(t *testing.T) {
	b, x := backendtest.ResidualCase()
	training := must(newTraining(b.Graph, plan.Target{Batch: 8}))
	lowest, early := training.learning[0].slots[backend.Gradient], 0
	must(0, training.backwardEach(backendtest.Forward(training, x, 0), func([]float32) {
		if slices.Max(lowest) == 0 {
			early++
		}
	}))
	if most := len(training.learning) - 2; early < most {
		t.Errorf("%d gradients came before the first layer's was computed, want %d", early, most)
	}
}

func TestGradientsLieAlikeWhateverTheBatchAndThreads(t *testing.T) {
	for name, c := range backendtest.Cases {
		b := backendtest.Build(1, c.In)
		c.Layers(b)
		var layouts [2][][]float32
		for i, o := range []plan.Target{{Batch: 1, Threads: 1}, {Batch: 9, Threads: 7}} {
			training := must(newTraining(b.Graph, o))
			for _, p := range training.learning {
				must(0, training.Set(backend.Gradient, p.Param, p.Data))
			}
			for _, f := range training.readyHooks {
				layouts[i] = append(layouts[i], f.gradient)
			}
		}
		if !slices.EqualFunc(layouts[0], layouts[1], slices.Equal) {
			t.Errorf("%s: the layouts differ", name)
		}
	}
}

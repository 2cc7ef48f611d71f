package backendtest

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

func init() {
	// As with dropout, the cases drop nothing.
	define(func(r *reference, op graph.StochasticDepth, in []batch) formula {
		if r.training && op.Rate > 0 {
			panic("the reference cannot know which images a back end drops")
		}
		return in[0].at
	})
}

func stochasticDepthDropsWholeImages(t *testing.T, device backend.Device) {
	const images, size = 1000, 2 * 3
	b := Build(1, graph.Shape{H: 2, W: 3, C: 1})
	one := graph.Conv{Window: Square(1, 1, 0), Weight: b.Param(1, 0, 1, 1, 1, 1)}
	b.Then(one).Then(graph.StochasticDepth{Rate: 0.25})
	training, x := must(device.NewTraining(b.Graph, backend.Options{Batch: images})), slices.Repeat([]float32{1}, images*size)
	first, other, y := slices.Clone(Forward(training, x, 2)), slices.Clone(Forward(training, x, 1)), Forward(training, x, 2)
	for image := range slices.Chunk(y, size) {
		if slices.Min(image) != slices.Max(image) || image[0] != 0 && image[0] != 4.0/3 {
			t.Fatalf("an image of ones becomes %v", image)
		}
	}
	sum := Dot(Widen(y), Widen(x))
	if !slices.Equal(y, first) || slices.Equal(y, other) || math.Abs(sum/(images*size)-1) > 0.06 {
		t.Errorf("the mean is %g; a seed repeats: %v; another gives the same: %v", sum/(images*size), slices.Equal(y, first), slices.Equal(y, other))
	}
	must(0, training.Backward(x, nil))
	Near(t, "gradient", must(training.Get(backend.Gradient, one.Weight)), []float64{sum})
	Near(t, "prediction", Run(must(device.NewInference(b.Graph, backend.Options{Batch: images})), x), Widen(x))
}

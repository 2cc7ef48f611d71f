package nn

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
)

func run(g *graph.Graph, x []float32) []float32 {
	return slices.Clone(backendtest.Run(must(device.CPU.NewInference(g, backend.Options{Batch: 1})), x))
}

func noise(n int) []float32 {
	x := make([]float32, n)
	uniform(1)(x, rand.New(rand.NewPCG(1, 2)))
	return x
}

func wantClose(t *testing.T, got, want []float32) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-4 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func backboneAndHead(channels int) *Model {
	return must(Build(Sequential(
		Conv(4, 3), BatchNorm(), ReLU(), Named("block", Residual(Conv(4, 3), Tanh())),
		GlobalAvgPool(), Dropout(0.1), Dense(Classes),
	), images(6, 6, channels), pets))
}

func TestKnownClassesKeepTheirLogits(t *testing.T) {
	convHead := must(Build(Sequential(Conv(3, 3), BatchNorm(), GlobalAvgPool()), images(6, 6, 3), pets))
	convHead.tensors()["batchnorm1.bias"].Data[2] = 5
	for _, old := range []*Model{backboneAndHead(3), convHead} {
		old.Labels[0] = "caf\u00e9"
		model, changes, err := old.Adapt([]string{"fish", "bird", "cafe\u0301", "ant"}, old.Preprocess, 9)
		if err != nil || len(changes.Kept) != 2 || changes.New != nil || changes.Notes != nil {
			t.Fatalf("got %+v, %v", changes, err)
		}
		x := noise(old.input.Size())
		before, after := run(must(graph.Of(old)), x), run(must(graph.Of(model)), x)
		wantClose(t, []float32{after[0], after[2]}, []float32{before[2], before[0]})
	}
}

func TestANewHeadIsDrawnFromTheSeed(t *testing.T) {
	old, labels := backboneAndHead(3), []string{"x", "y", "z"}
	model, _, err := old.Adapt(labels, old.Preprocess, 9)
	if err != nil {
		t.Fatal(err)
	}
	fresh := must(Build(old.Nodes(), old.Preprocess, labels, Seed(9)))
	wantClose(t, model.tensors()["dense1.weight"].Data, fresh.tensors()["dense1.weight"].Data)
}

func TestGreyPicturesGiveTheSameOnOtherChannels(t *testing.T) {
	grey, colour := noise(36), []float32{}
	for _, value := range grey {
		colour = append(colour, value, value, value)
	}
	pictures := map[int][]float32{1: grey, 3: colour}
	for from, to := range map[int]int{1: 3, 3: 1} {
		old := backboneAndHead(from)
		model, changes, err := old.Adapt(pets, images(6, 6, to), 9)
		if err != nil || len(changes.Notes) != 1 {
			t.Fatalf("got %+v, %v", changes, err)
		}
		wantClose(t, run(must(graph.Of(model)), pictures[to]), run(must(graph.Of(old)), pictures[from]))
	}
}

func TestAnotherSizeRedrawsOnlyWhatItMust(t *testing.T) {
	pooled := backboneAndHead(3)
	if model, changes, err := pooled.Adapt(pets, images(9, 5, 3), 9); err != nil || changes.New != nil || model.Version() != pooled.Version() {
		t.Errorf("a globally pooled network changed: %+v, %v", changes, err)
	}

	old := must(Build(Sequential(Conv(2, 3, Pad(0)), ReLU(), Dense(5), ReLU(), Dense(3)), images(6, 6, 1), pets))
	model, changes, err := old.Adapt(pets, images(8, 8, 1), 9)
	if err != nil || !slices.Equal(changes.New, []string{"dense1", "dense2"}) || changes.Kept != nil || len(changes.Notes) != 1 {
		t.Fatalf("got %+v, %v", changes, err)
	}
	wantClose(t, model.steps[0].params[0].Data, old.steps[0].params[0].Data)
	fresh := must(Build(old.Nodes(), model.Preprocess, pets, Seed(9))).tensors()
	for _, name := range []string{"dense1.weight", "dense1.bias", "dense2.weight", "dense2.bias"} {
		wantClose(t, model.tensors()[name].Data, fresh[name].Data)
	}
	model.Checkpoint = []byte("state")
	if depth := must(must(unzip(zipped(model))).Depth(Backbone)); depth != 2 {
		t.Errorf("the backbone has %d layers; it must stop before the first that is random", depth)
	}
	_, _, err = old.Adapt(pets, images(2, 2, 1), 9)
	wantError(t, err, "does not fit 2x2x1 images")
}

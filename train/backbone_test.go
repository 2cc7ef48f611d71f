package train

import (
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func featuresOf(t *testing.T, b *Backbone, images *data.Set) Features {
	f, next := Features{Classes: images.Classes()}, 0
	check(t, b.Extract(t.Context(), images, func(_ string, features []float32) {
		f.Values, f.Labels, next = append(f.Values, features...), append(f.Labels, images.Label(next)), next+1
	}))
	return f
}

func TestAHeadAnswersAlikeFromFeaturesAndFromPixels(t *testing.T) {
	images, unseen := patches(60, 1, "red", "green", "blue"), patches(30, 2, "red", "green", "blue")
	pre := data.Preprocess{Height: 8, Width: 8, Channels: 3}
	for name, network := range map[string]nn.Layer{"conv": nn.Sequential(nn.Conv(6, 3), nn.ReLU(), nn.MaxPool(2), nn.Dense(2)), "pixels": nn.Dense(2)} {
		b := must(NewBackbone(must(nn.Build(network, pre, nil)), images))
		other := must(NewBackbone(must(nn.Build(nn.Sequential(nn.Conv(6, 3), nn.ReLU(), nn.MaxPool(2), nn.Dense(2)), pre, nil, nn.Seed(1))), images))
		for _, model := range []*nn.Model{
			must(b.Linear(t.Context(), featuresOf(t, b, images))), must(b.MLP(t.Context(), featuresOf(t, b, images))), must(b.Tree(t.Context(), featuresOf(t, b, images))),
		} {
			f, truth := featuresOf(t, b, unseen), []string{}
			for _, label := range f.Labels {
				truth = append(truth, f.Classes[label])
			}
			fromFeatures, fromPixels := Score(truth, must(b.Classify(model, f.Values))), must(Evaluate(t.Context(), model, unseen))
			if fromFeatures.Accuracy < 0.8 || !slices.EqualFunc(fromFeatures.Confusion, fromPixels.Confusion, slices.Equal) {
				t.Errorf("%s, %d layers: %v from features, %v from pixels", name, len(graph.Layers(model)), fromFeatures.Confusion, fromPixels.Confusion)
			}
			if !b.IsPartOf(model) || other.IsPartOf(model) || b.Version() == other.Version() {
				t.Errorf("%s: backbones are not told apart", name)
			}
		}
	}
}

func TestFineTuningFromFeaturesDoesNotRunTheBackboneAgain(t *testing.T) {
	images := patches(20, 1, "red", "blue")
	b := must(NewBackbone(must(nn.Build(tinyNet(), data.Preprocess{Height: 8, Width: 8, Channels: 3}, []string{"x", "y"})), images))
	model := must(b.FineTune(t.Context(), featuresOf(t, b, images), images, Epochs(2), Observe(Hooks{Working: func(task string, _, _ int) {
		if task == "Running the backbone" {
			t.Fatal("the features were computed again")
		}
	}})))
	if b.IsPartOf(model) {
		t.Error("the backbone did not learn")
	}
}

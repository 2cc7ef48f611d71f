package infer

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

func TestTheHeadMakesThePredictionFromTheFeatures(t *testing.T) {
	pre := data.Preprocess{Height: 6, Width: 6, Channels: 3}
	layers := nn.Sequential(nn.Conv(5, 3), nn.ReLU(), nn.GlobalAvgPool(), nn.Dropout(0.5), nn.Named("fc", nn.Dense(nn.Classes)))
	model, file := must(nn.Build(layers, pre, []string{"a", "b"})), pictures(9)[8]
	features := must(must(NewEmbedder(model)).Embed(t.Context(), file))
	weights, logits := model.Weights()["fc.weight"].Float32s(), slices.Clone(model.Weights()["fc.bias"].Float32s())
	for i, weight := range weights {
		logits[i/5] += weight * features[i%5]
	}
	want := must(must(New(model)).Predict(t.Context(), file)).Probabilities[0]
	if got := 1 / (1 + math.Exp(float64(logits[1]-logits[0]))); len(features) != 5 || math.Abs(got-float64(want)) > 1e-5 {
		t.Errorf("the features %v give a probability of %g, want %g", features, got, want)
	}

	model.Headless = true // Its outputs are now its features.
	got := must(must(NewEmbedder(model)).Embed(t.Context(), file))
	wantSame(t, Prediction{Probabilities: got}, Prediction{Probabilities: logits})
}

func TestCosineSimilarity(t *testing.T) {
	for want, b := range map[float32][]float32{1: {6, 8}, 0.6: {2, 0}, -0.8: {0, -1}, 0: {0, 0}} {
		if got := cosineSimilarity([]float32{3, 4}, b); got != want {
			t.Errorf("with %v got %g, want %g", b, got, want)
		}
	}
}

package train

import (
	"math"
	"reflect"
	"testing"
)

func TestScoresOfAConfusionMatrix(t *testing.T) {
	got := summarise([]string{"a", "b", "c", "absent"}, [][]int{{8, 1, 0, 1}, {2, 2, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 0}})
	want := []ClassScore{{"a", 10, 8.0 / 11, 0.8, 16.0 / 21}, {"b", 4, 2.0 / 3, 0.5, 4.0 / 7}, {"c", 1, 0, 0, 0}, {"absent", 0, 0, 0, 0}}
	if !reflect.DeepEqual(got.PerClass, want) {
		t.Errorf("got %v, want %v", got.PerClass, want)
	}
	if got.Images != 15 || got.Accuracy != 10.0/15 || math.Abs(got.MeanClassAccuracy-1.3/3) > 1e-12 || math.Abs(got.F1-(16.0/21+4.0/7)/3) > 1e-12 {
		t.Errorf("got %+v", got)
	}
}

func TestEvaluateMatchesClassesByName(t *testing.T) {
	model := colourModel(t) // blue, green, red
	got := must(Evaluate(t.Context(), model, patches(150, 2, "red", "green")))
	if got.Images != 300 || got.PerClass[0].Images != 0 || got.PerClass[2].Images != 150 || got.MeanClassAccuracy < 0.9 {
		t.Errorf("got %+v", got)
	}
	_, err := Evaluate(t.Context(), model, patches(2, 2, "red", "yellow"))
	wantError(t, err, "yellow")
	must(Evaluate(t.Context(), model, patches(2, 2, "red", "yellow"), Set("exclude", "yellow")))
}

func TestEvaluateLeavesOutTrainingImages(t *testing.T) {
	images := patches(10, 1, "red", "green")
	model := must(Fit(t.Context(), tinyNet(), images, quickly()...))
	if got := must(Evaluate(t.Context(), model, images)); got.Images != 4 || got.LeftOut != 16 || got.Accuracy != model.Scores.Accuracy {
		t.Errorf("got %+v, and training scored %+v", got, model.Scores)
	}
	model = must(Fit(t.Context(), tinyNet(), images, quickly(HoldOut(0))...))
	_, err := Evaluate(t.Context(), model, images)
	wantError(t, err, "trained on all 20", "--include-trained")
	if got := must(Evaluate(t.Context(), model, images, IncludeTrained())); got.Images != 20 {
		t.Errorf("scored %d images, want 20", got.Images)
	}
}

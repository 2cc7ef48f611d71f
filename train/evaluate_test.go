package train

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func TestScoresOfAConfusionMatrix(t *testing.T) {
	got := summarise([]string{"a", "b", "c", "absent"}, [][]int{{8, 1, 0, 1}, {2, 2, 0, 0}, {1, 0, 0, 0}, {0, 0, 0, 0}})
	want := []ClassScore{
		{"a", 10, 8.0 / 11, 0.8, 16.0 / 21, nil}, {"b", 4, 2.0 / 3, 0.5, 4.0 / 7, nil}, {"c", 1, 0, 0, 0, nil}, {"absent", 0, 0, 0, 0, nil},
	}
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

func TestSwappedLabelsAreTheFirstSuspects(t *testing.T) {
	const swaps = 25
	digits, _ := must(sample.Digits()).PerClass(2*swaps, 1)
	random := rand.New(rand.NewPCG(1, 1))
	swapped := random.Perm(digits.Len())[:swaps]
	images := relabelled(digits, func(i int, example *data.Example) {
		if slices.Contains(swapped, i) {
			example.Class = digits.Classes()[(digits.Label(i)+1+random.IntN(9))%10]
		}
	})
	source := must(zoo.Open(t.Context(), "zoo/lenet5"))
	for name, judge := range map[string]*nn.Model{"source": source, "tuned": must(FineTune(t.Context(), source, images, HoldOut(0), Epochs(10)))} {
		suspects := must(FindSuspects(t.Context(), []*nn.Model{judge}, must(images.Prepare(t.Context(), judge.Preprocess, data.PrepareConfig{}))))
		found := 0
		for _, suspect := range suspects[:min(swaps, len(suspects))] {
			if suspect.LooksLike == digits.Classes()[digits.Label(suspect.Index)] && slices.Contains(swapped, suspect.Index) {
				found++
			}
		}
		if found < swaps*8/10 {
			t.Errorf("the %s model finds %d of %d, with their true classes", name, found, swaps)
		}
	}
}

func TestQuantizeScoresWhereItCan(t *testing.T) {
	trainedOn := patches(30, 1, "red", "green")
	model := must(Fit(t.Context(), tinyNet(), trainedOn, quickly(HoldOut(0))...))
	fresh := patches(10, 2, "red", "green", "blue")
	q := must(Quantize(t.Context(), model, fresh, Set("exclude", "blue")))
	if !q.Model.Quantized() || q.Unscored != nil || q.Agreement.Images != 20 || *q.Model.Scores != *q.After.Scores("") || q.Before.Images != 20 {
		t.Errorf("on new images: %+v", q)
	}
	q = must(Quantize(t.Context(), model, trainedOn))
	if wantError(t, q.Unscored, "trained on all"); !q.Model.Quantized() || q.Model.Scores != nil || q.Before != nil || q.After != nil {
		t.Errorf("on the training images: %+v", q)
	}
	_, err := Evaluate(t.Context(), model, fresh, Set("precision", "int8"))
	wantError(t, err, `precision "int8"`)
	wantError(t, Check(Set("precision", "int8")), "for inference")
}

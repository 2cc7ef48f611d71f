package train

import (
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/nn"
)

// mixtures makes count pictures for each list of labels, such as "red|blue" or "".
func mixtures(paint painter, count int, seed uint64, lists ...string) *data.Set {
	split := func(list string) []string {
		return append([]string{}, strings.FieldsFunc(list, func(r rune) bool { return r == '|' })...)
	}
	var examples []data.Example
	for i, list := range lists {
		pictures := drawn(func(picture *image.RGBA, _ string, random *rand.Rand) {
			for _, label := range split(list) {
				paint(picture, label, random)
			}
		}, 16, count, seed*100+uint64(i), "any")
		for k := range count {
			examples = append(examples, data.Example{Name: fmt.Sprint(list, "/", k), Classes: split(list), Image: must(pictures.Image(k))})
		}
	}
	return must(data.New(examples))
}

// colourMixtures has each colour in a band of its own, so that none hides another.
func colourMixtures(count int, seed uint64) *data.Set {
	return mixtures(func(picture *image.RGBA, label string, random *rand.Rand) {
		fill(picture, random.IntN(10), 5*slices.Index([]string{"red", "green", "blue"}, label), 6, 5, colours[label])
	}, count, seed, "", "red", "green", "blue", "red|green", "red|blue", "red|green|blue")
}

// The figures are scikit-learn's. The first label has a tie between an image that has it and one that does not.
func TestLabelScoresMatchScikitLearn(t *testing.T) {
	sample := labelSample{
		logits: []float32{2, -1, 0.5, 1, 1, -2, 1, -3, 3, -1, 0.5, -1, -2, 2, 1},
		labels: [][]int{{0, 2}, {1}, {0}, {0}, {}},
	}
	e := summariseLabels(&nn.Model{Labels: []string{"a", "b", "c"}, MultiLabel: true}, colourMixtures(1, 1), sample)
	got := []float64{e.MeanAveragePrecision, e.Accuracy, e.F1, e.MeanClassAccuracy, e.loss}
	var mistakes [][2]int
	for _, label := range e.PerClass {
		got, mistakes = append(got, label.AveragePrecision), append(mistakes, [2]int{label.Missed, label.FalseAlarms})
	}
	want := []float64{0.5462963, 0.2, 0.5555556, 0.8888889, 2.4491745, 0.8055556, 0.5, 0.3333333}
	if !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-6 }) {
		t.Errorf("got %v, want %v", got, want)
	}
	expect.Equal(t, "missed and false alarms", mistakes, [][2]int{{1, 1}, {0, 2}, {0, 2}})
	expect.Equal(t, "the precision of b", e.Intervals().PerClass[1].Precision, ShareInterval(1.0/3, 3))
}

func TestBinaryCrossEntropyHasItsOwnGradient(t *testing.T) {
	logits, want := []float32{2, -1, 0.5, -30, 30, 0}, targets{labels: [][]int{{0, 2}, {}}}
	objective, gradient, unused := binaryCrossEntropy(0.1), make([]float32, 6), make([]float32, 6)
	must(objective(logits, want, gradient))
	for k := range logits {
		const step = 1.0 / 64
		above, below := slices.Clone(logits), slices.Clone(logits)
		above[k], below[k] = logits[k]+step, logits[k]-step
		if slope := (must(objective(above, want, unused)) - must(objective(below, want, unused))) / (2 * step); math.Abs(slope-float64(gradient[k])) > 1e-5 {
			t.Errorf("logit %d has the gradient %g, and the loss the slope %g", k, gradient[k], slope)
		}
	}
}

func TestAThresholdMovesOnlyForAClearGain(t *testing.T) {
	var sample labelSample
	add := func(count int, probability float64, labels ...int) {
		for range count {
			sample.add(slices.Repeat([]float32{float32(math.Log(probability / (1 - probability)))}, 3), labels)
		}
	}
	add(20, 0.9, 1)
	add(1, 0.405, 1)
	add(2, 0.305, 0, 2)
	add(40, 0.305, 0)
	add(100, 0.05)
	expect.Equal(t, "unsure, sure but for one, and too rare", sample.thresholds(1), []float32{0.3, 0.5, 0.5})
}

func TestSeveralLabelsAreLearnt(t *testing.T) {
	images, fresh := colourMixtures(20, 1), colourMixtures(10, 2)
	scratch := must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(12), Augment())...))
	source := must(Fit(t.Context(), tinyNet(), patches(30, 3, "red", "green", "blue"), quickly()...))
	for name, model := range map[string]*nn.Model{
		"from scratch":   scratch,
		"the head alone": must(FineTune(t.Context(), source, images, Freeze(nn.Backbone))),
		"all layers":     must(FineTune(t.Context(), source, images, Freeze(nn.None), Epochs(3))),
		"once more":      must(FineTune(t.Context(), scratch, colourMixtures(10, 4), Freeze(nn.Backbone))),
	} {
		scores := must(Evaluate(t.Context(), model, fresh))
		if len(model.LabelThresholds) != 3 || model.Scores.MeanAveragePrecision < 0.95 || scores.MeanAveragePrecision < 0.95 || scores.Accuracy < 0.85 {
			t.Errorf("%s: the thresholds %v give %+v, and on new images %+v", name, model.LabelThresholds, model.Scores, scores.Scores(""))
		}
		if name == "the head alone" {
			expect.Equal(t, "the stored scores", must(Evaluate(t.Context(), model, images)).Scores("val"), model.Scores)
		}
	}
	if scores := must(Evaluate(t.Context(), scratch, patches(5, 5, "red"))); scores.Images != 5 || len(scores.Unscored) != 2 {
		t.Errorf("class folders give %+v", scores)
	}
	if must(FineTune(t.Context(), scratch, patches(10, 6, "red", "blue"), Freeze(nn.Backbone))).MultiLabel {
		t.Error("class folders gave a multi-label model")
	}

	_, err := Evaluate(t.Context(), source, fresh)
	wantError(t, err, "multi-label", "0 labels")
	_, err = Fit(t.Context(), tinyNet(), patches(9, 7, "red", "green", "blue"), quickly(Validation(fresh))...)
	wantError(t, err, "one label each", "multi-label")
	_, err = Fit(t.Context(), tinyNet(), images, Set("loss", "focal"))
	wantError(t, err, "focal", "multi-label")
	_, err = NewTrainer(scratch)
	wantError(t, err, "multi-label")
	_, err = NewBackbone(source, images)
	wantError(t, err, "multi-label")
}

func TestAMultiLabelTrialResumesToTheSameModel(t *testing.T) {
	source := colourModel(t)
	images := mixtures(func(picture *image.RGBA, label string, random *rand.Rand) {
		x, y := random.IntN(8), random.IntN(8)
		for i := range 8 {
			fill(picture, x+i, y+map[string]int{"rising": 7 - i, "falling": i}[label], 1, 1, colours["yellow"])
		}
	}, 150, 1, "", "rising", "falling", "rising|falling")
	unbroken, notes, err := auto(t.Context(), source, images)
	check(t, err)
	expect.Mentions(t, notes, "Mean average precision", "they are kept")
	checkpoint := Checkpoint(filepath.Join(t.TempDir(), "run.ckpt"))
	ctx, stop := stopAfter(t, 10)
	if _, _, err := auto(ctx, source, images, checkpoint, stop); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	resumed, _, err := auto(t.Context(), source, images, checkpoint, Resume())
	check(t, err)
	expect.Equal(t, "the model", fmt.Sprint(summary(resumed), resumed.LabelThresholds), fmt.Sprint(summary(unbroken), unbroken.LabelThresholds))
}

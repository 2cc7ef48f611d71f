package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// blobs is a fit of three classes, whose centres lie so many deviations from the origin.
func blobs(count, width int, distance float64) *headFit {
	random, x, labels := rand.New(rand.NewPCG(1, 2)), head.NewMatrix(count, width), make([]int, count)
	for i := range labels {
		labels[i] = i % 3
		for k := range width {
			x.Row(i)[k] = float32(random.NormFloat64())
		}
		x.Row(i)[labels[i]] += float32(distance)
	}
	model := must(nn.Build(nn.Dense(nn.Classes), data.Preprocess{Height: 1, Width: width, Channels: 1}, []string{"a", "b", "c"}))
	want := targets{classes: labels}
	return &headFit{settings: *must(newSettings(nil)), parts: must(cutAfter(model, nn.Backbone)), x: x, want: want, folds: want.evenFolds()}
}

func TestTheRegressionReachesItsOptimum(t *testing.T) {
	const count, width, penalty = 700, 20, 0.1 // more than a batch
	fit := blobs(count, width, 2)
	layer, _ := linearLayer(fit.head)
	r := must(fit.newRegression(layer))
	defer r.trainer.Close()
	solution := make([]float32, len(r.before))
	_, all := partitionRows(fit.folds, foldCount)
	check(t, r.solve(t.Context(), solution, all, penalty, headPrecision))

	// The gradient, in float64 and from the definition.
	slope, parts := make([]float64, len(solution)), r.split(solution)
	logits := fit.x.Dense(parts[0], parts[1])
	for i, label := range fit.want.classes {
		var sum float64
		for _, logit := range logits.Row(i) {
			sum += math.Exp(float64(logit))
		}
		for class, logit := range logits.Row(i) {
			residual := math.Exp(float64(logit)) / sum
			if class == label {
				residual--
			}
			for k, value := range fit.x.Row(i) {
				slope[class*width+k] += residual * float64(value)
			}
			slope[3*width+class] += residual
		}
	}
	var left, size float64
	for k, value := range solution {
		left, size = math.Hypot(left, slope[k]+penalty*float64(value)), math.Hypot(size, penalty*float64(value))
	}
	if !(left < 0.035*size) {
		t.Errorf("a gradient of %g is left, beside the penalty's %g", left, size)
	}
}

func TestCrossValidationPenalisesNoiseAndNotSignal(t *testing.T) {
	noise, signal := blobs(90, 200, 0), blobs(90, 10, 12)
	check(t, noise.run(t.Context()))
	check(t, signal.run(t.Context()))
	if v := noise.validation; v.penalty != penalties[0] || v.errorRate < 0.5 {
		t.Errorf("noise has a penalty of %g and an error of %g", v.penalty, v.errorRate)
	}
	if v := signal.validation; v.penalty > 0.01 || v.errorRate > 0 {
		t.Errorf("clear classes have a penalty of %g and an error of %g", v.penalty, v.errorRate)
	}
}

func TestAClassOfOneImageIsNeverLeftOut(t *testing.T) {
	if got := (targets{classes: []int{0, 1, 0, 2, 0}}).evenFolds(); !slices.Equal(got, []int{0, noFold, 1, noFold, 2}) {
		t.Errorf("the folds are %v", got)
	}
	fit := blobs(3, 10, 12)
	if check(t, fit.run(t.Context())); fit.validation.penalty != usualPenalty {
		t.Errorf("one image of each class gives a penalty of %g", fit.validation.penalty)
	}
}

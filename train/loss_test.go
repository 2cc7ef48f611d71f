package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
)

func TestClassWeights(t *testing.T) {
	near := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }
	for _, c := range []struct {
		counts  []int
		balance float64
		want    []float32
	}{
		{[]int{900, 100}, 1, []float32{5.0 / 9, 5}},
		{[]int{900, 100}, 0.5, []float32{5.0 / 6, 2.5}},
		{[]int{99_999, 1}, 1, []float32{0.500005, 10}},
		{[]int{900, 100}, 0, nil},
		{[]int{100, 110, 0}, 0.5, nil},
	} {
		if got := classWeights(c.counts, c.balance); !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%v at %g get %v, want %v", c.counts, c.balance, got, c.want)
		}
	}
}

func TestBalanceFindsMoreOfARareClass(t *testing.T) {
	digits := must(sample.Digits())
	seen, nines := digits.Only(data.Train), 0
	var chosen []int
	for i := range seen.Len() {
		if nines += seen.Label(i) / 9; seen.Label(i) < 9 || nines <= 12 {
			chosen = append(chosen, i)
		}
	}
	recall := func(options ...Option) float64 {
		model := must(Fit(t.Context(), nil, seen.Subset(chosen), append(options, Set("arch", "tiny"), Epochs(1), Set("val", "0"))...))
		return must(Evaluate(t.Context(), model, digits)).PerClass[9].Recall
	}
	if plain, balanced := recall(Set("balance", 0)), recall(); balanced < plain+0.1 {
		t.Errorf("the rare class's recall is %.2f, and %.2f without balance", balanced, plain)
	}
}

func TestHarderPicturesGetTheLargerNetwork(t *testing.T) {
	model := must(Fit(t.Context(), nil, must(sample.Fashion()), Epochs(1)))
	if model.Architecture != photoNet {
		t.Errorf("clothes got %s, want %s", model.Architecture, photoNet)
	}
}

func TestCrossEntropyGradientMatchesDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		images, classes, loss := 1+random.IntN(4), 2+random.IntN(6), crossEntropy{0.3 * random.Float64()}
		logits, labels := make([]float32, images*classes), make([]int, images)
		for i := range logits {
			logits[i], labels[i/classes] = 100+3*float32(random.NormFloat64()), random.IntN(classes) // exp(100) overflows.
		}
		gradient, unused := make([]float32, len(logits)), make([]float32, len(logits))
		must(loss.Loss(logits, labels, gradient))
		for i, logit := range logits {
			const nudge = 1.0 / 64
			at := func(x float32) float64 {
				logits[i] = x
				return must(loss.Loss(logits, labels, unused))
			}
			want := (at(logit+nudge) - at(logit-nudge)) / (2 * nudge)
			if logits[i] = logit; !(math.Abs(float64(gradient[i])-want) < 1e-3) {
				t.Fatalf("logit %d of %v: gradient %g, differences give %g", i, logits, gradient[i], want)
			}
		}
	}
}

package custom

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
)

func randomValues(random *rand.Rand, n int, deviation float32) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = Normal(deviation)(random)
	}
	return values
}

func expectClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	for i := range want {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance*(1+math.Abs(float64(want[i])))) {
			t.Fatalf("%s: value %d is %g, want %g", what, i, got[i], want[i])
		}
	}
}

// focalByHand is the focal loss and its derivative in closed form.
func focalByHand(gamma float64, logits []float32, labels []int) (loss float64, gradient []float32) {
	images, classes := float64(len(labels)), len(logits)/len(labels)
	for i, label := range labels {
		row, sum := logits[i*classes:][:classes], 0.0
		top := slices.Max(row)
		for _, z := range row {
			sum += math.Exp(float64(z - top))
		}
		logP := float64(row[label]-top) - math.Log(sum)
		doubt := 1 - math.Exp(logP) + 1e-300
		loss -= math.Pow(doubt, gamma) * logP / images
		byLogP := gamma*math.Pow(doubt, gamma-1)*math.Exp(logP)*logP - math.Pow(doubt, gamma)
		for class, z := range row {
			slope := -math.Exp(float64(z-top)) / sum
			if class == label {
				slope++
			}
			gradient = append(gradient, float32(byLogP*slope/images))
		}
	}
	return loss, gradient
}

func TestFocalMatchesItsClosedForm(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, gamma := range []float32{0, 0.5, 1, 2} {
		focal := Focal(gamma)
		for _, classes := range []int{2, 3, 102} {
			for _, images := range []int{1, 2, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1} { // More sizes than are kept.
				for _, deviation := range []float32{0, 2, 200} { // Ties, ordinary logits, and ones whose exp overflows.
					logits, labels := randomValues(random, images*classes, deviation), make([]int, images)
					for i := range labels {
						labels[i] = random.IntN(classes)
					}
					wantLoss, want := focalByHand(float64(gamma), logits, labels)
					before, got := slices.Clone(logits), make([]float32, len(logits))
					loss, err := focal.Loss(logits, labels, got)
					if err != nil {
						t.Fatal(err)
					}
					expectClose(t, "loss", []float32{float32(loss)}, []float32{float32(wantLoss)}, 1e-5)
					expectClose(t, "gradient", got, want, 1e-5)
					expectClose(t, "logits afterwards", logits, before, 0)
				}
			}
		}
	}
}

func TestLossNamesItsFaults(t *testing.T) {
	scalar := NewLoss(func(logits, _ *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Sum(logits) })
	panics := NewLoss(func(logits, _ *gorgonia.Node) (*gorgonia.Node, error) {
		return gorgonia.Must(gorgonia.Mul(logits, logits)), nil
	})
	for want, c := range map[string]struct {
		loss   *Loss
		labels []int
	}{
		"one value for each image": {scalar, []int{0, 1}},
		"its expression failed":    {panics, []int{0, 1}},
		"gamma is -1":              {Focal(-1), []int{0, 1}},
		"label 3 is not one of 3":  {Focal(2), []int{0, 3}},
		"do not suit 0 labels":     {Focal(2), nil},
	} {
		if _, err := c.loss.Loss(make([]float32, 6), c.labels, make([]float32, 6)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package train

import (
	"math"
	"math/rand/v2"
	"testing"
)

// The first four are the examples of Newcombe (1998), "Two-sided confidence intervals for the single proportion".
func TestShareIntervalIsWilsons(t *testing.T) {
	for _, c := range []struct {
		hits, images int
		want         Interval
	}{
		{81, 263, Interval{0.2553, 0.3662}}, {15, 148, Interval{0.0624, 0.1605}}, {0, 20, Interval{0, 0.1611}}, {1, 29, Interval{0.0061, 0.1718}},
		{2, 2, Interval{0.3424, 1}}, {2000, 2000, Interval{0.9981, 1}}, {0, 0, Interval{0, 1}},
	} {
		if got := ShareInterval(ratio(c.hits, c.images), c.images); math.Abs(got.Low-c.want.Low)+math.Abs(got.High-c.want.High) > 1e-4 {
			t.Errorf("%d of %d: got %v, want %v", c.hits, c.images, got, c.want)
		}
	}
}

func TestIntervalsHoldTheTrueScores(t *testing.T) {
	const trials = 2000
	random := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct {
		images []int
		recall []float64 // A mistake goes to the next class.
	}{
		{[]int{50, 50}, []float64{0.9, 0.8}},
		{[]int{60, 60, 60, 60, 2}, []float64{0.99, 0.99, 0.95, 0.99, 0.6}},
	} {
		classes := len(c.images)
		scoresOf := func(scale int, hits func(class int) int) *Evaluation {
			confusion := make([][]int, classes)
			for i := range confusion {
				confusion[i] = make([]int, classes)
				confusion[i][i] = hits(i)
				confusion[i][(i+1)%classes] = scale*c.images[i] - confusion[i][i]
			}
			return summarise(make([]string, classes), confusion)
		}
		truth := scoresOf(1000, func(i int) int { return int(math.Round(1000 * float64(c.images[i]) * c.recall[i])) })
		held := map[string]int{}
		for range trials {
			got := scoresOf(1, func(i int) (hits int) {
				for range c.images[i] {
					if random.Float64() < c.recall[i] {
						hits++
					}
				}
				return hits
			}).Intervals()
			count := func(name string, in Interval, score float64) {
				if in.Low <= score && score <= in.High {
					held[name]++
				}
			}
			count("accuracy", got.Accuracy, truth.Accuracy)
			count("mean per class", got.MeanClassAccuracy, truth.MeanClassAccuracy)
			count("mean F1", got.F1, truth.F1)
			count("precision", got.PerClass[0].Precision, truth.PerClass[0].Precision)
			count("F1", got.PerClass[0].F1, truth.PerClass[0].F1)
		}
		for _, name := range []string{"accuracy", "mean per class", "mean F1", "precision", "F1"} {
			if share := ratio(held[name], trials); share < 0.93 {
				t.Errorf("with %v images, the interval of %s holds it %.3f of the time", c.images, name, share)
			}
		}
	}
}

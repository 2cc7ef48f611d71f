package novelty

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
)

var shape = graph.Shape{H: 2, W: 2, C: 6}

// draw gives features around a mean for each class, with two directions in which they vary much.
func draw(random *rand.Rand, perClass int, classes ...int) Sample {
	s := Sample{Layer: "features", Shape: shape, Features: head.Matrix{Width: shape.Size()}, Directions: 2}
	for _, class := range classes {
		for i := range perClass {
			wide := [2]float64{0.4 * random.NormFloat64(), 0.2 * random.NormFloat64()}
			for k := range shape.Size() {
				value := math.Sin(float64((class+1)*k)) + 0.1*random.NormFloat64() + wide[k%2]
				s.Features.Values = append(s.Features.Values, float32(value))
			}
			s.Classes, s.Folds = append(s.Classes, class), append(s.Folds, i%5)
		}
	}
	return s
}

// scores runs features through a plan, as a predictor does.
func scores(t *testing.T, d *Detector, features head.Matrix) (all []float32) {
	t.Helper()
	network, err := graph.New(shape)
	expect.NoError(t, err)
	_, err = network.Add("features", graph.Identity, graph.Input)
	expect.NoError(t, err)
	expect.NoError(t, Check(d, network.Nodes))
	network, score, err := AddTo(network, d)
	expect.NoError(t, err)
	cpu, err := device.Open("", device.FP32)
	expect.NoError(t, err)
	plan, err := cpu.Inference(network, 16, 1)
	expect.NoError(t, err)
	defer plan.Close()
	expect.NoError(t, plan.Each(features.Values, func(_ int, outputs []float32) { all = append(all, score(outputs)) }))
	return all
}

func flagged(scores []float32) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(scores), func(s float32) bool { return s <= 1 }))) / float64(len(scores))
}

// The reference inverts the whole covariance in float64. These features have just the two directions that are kept.
func TestDistanceIsThatOfWhitenedFeatures(t *testing.T) {
	random, width := rand.New(rand.NewPCG(1, 1)), shape.Size()
	sample, fresh := draw(random, 1500, 0), draw(random, 5, 0, 1)
	d := Fit(sample)
	vector := func(row []float32) *mat.VecDense {
		v := mat.NewVecDense(width, nil)
		for k, value := range row {
			v.SetVec(k, float64(value))
		}
		return v
	}
	mean, scatter, count := mat.NewVecDense(width, nil), mat.NewDense(width, width, nil), float64(len(sample.Classes))
	for i := range sample.Classes {
		row := vector(sample.Features.Row(i))
		mean.AddScaledVec(mean, 1/count, row)
		scatter.RankOne(scatter, 1/count, row, row)
	}
	scatter.RankOne(scatter, -1, mean, mean)
	added := 0.1 * mat.Trace(scatter) / float64(width)
	for k := range width {
		scatter.Set(k, k, scatter.At(k, k)+added)
	}
	var inverse mat.Dense
	expect.NoError(t, inverse.Inverse(scatter))
	// Unit rows do not vary along their mean, which the even floor does not model.
	inverse.RankOne(&inverse, (mat.Trace(&inverse)/float64(width)-mat.Inner(mean, &inverse, mean)/mat.Dot(mean, mean))/mat.Dot(mean, mean), mean, mean)
	for i, got := range scores(t, d, fresh.Features) {
		x := vector(fresh.Features.Row(i))
		cosine := mat.Inner(x, &inverse, mean) / math.Sqrt(mat.Inner(x, &inverse, x)*mat.Inner(mean, &inverse, mean))
		if got, want := float64(got*d.Threshold), math.Sqrt(2-2*cosine); math.Abs(got-want) > 0.1*want {
			t.Errorf("image %d lies at %.3f, want about %.3f", i, got, want)
		}
	}
}

func TestFewOwnImagesAndAllStrangersAreFlagged(t *testing.T) {
	const draws = 30
	for _, perClass := range []int{1, 3, 10, 100} {
		random, own, strangers := rand.New(rand.NewPCG(2, 2)), 0.0, 0.0
		for range draws {
			sample := draw(random, perClass, 0, 1, 2)
			if perClass == 1 {
				sample.Folds = []int{-1, -1, -1}
			}
			d := Fit(sample)
			own += flagged(scores(t, d, draw(random, 50, 0, 1, 2).Features)) / draws
			strangers += flagged(scores(t, d, draw(random, 10, 6, 7).Features)) / draws
		}
		if own > 0.03 || perClass > 1 && strangers < 0.95 || perClass == 100 && own < 0.005 {
			t.Errorf("with %d images of a class, %.3f of its own are flagged, and %.3f of strangers", perClass, own, strangers)
		}
	}
}

func TestFeaturesThatSayNothingStillGiveNumbers(t *testing.T) {
	for _, value := range []float32{0, 1, float32(math.Inf(1))} {
		sample := draw(rand.New(rand.NewPCG(3, 3)), 6, 0, 1)
		for k := range sample.Features.Values {
			sample.Features.Values[k] = value
		}
		d := Fit(sample)
		if got := scores(t, d, sample.Features); !(slices.Min(got) > 0) || flagged(got) > 0 {
			t.Errorf("features that are all %g give %v", value, got)
		}
	}
}

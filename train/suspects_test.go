package train

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

func TestLeavingOneOutEqualsFittingAgain(t *testing.T) {
	const count, width = 30, 5
	counts := []int{20, 7, 3}
	f := &features{shape: graph.Shape{H: 1, W: 1, C: width}, values: noise(count*width, 1)}
	for class, images := range counts {
		f.labels = append(f.labels, slices.Repeat([]int{class}, images)...)
	}
	judged := 0
	check(t, f.leaveEachOut(t.Context(), counts, func(out int, got []float64) {
		// Least squares, with the penalty as further rows.
		x, y := mat.NewDense(count+width+1, width+1, nil), mat.NewDense(count+width+1, len(counts), nil)
		own := mat.NewVecDense(width+1, nil)
		for i, label := range f.labels {
			root := math.Pow(count/float64(len(counts)*counts[label]), 0.25)
			for k, value := range append(slices.Clone(f.row(i)), 1) {
				if i == out {
					own.SetVec(k, float64(value))
				} else {
					x.Set(i, k, root*float64(value))
					y.Set(i, label, root)
				}
				x.Set(count+k, k, 1)
			}
		}
		var weights mat.Dense
		check(t, weights.Solve(x, y))
		for class := range counts {
			if want := mat.Dot(weights.ColView(class), own); math.Abs(got[class]-want) > 1e-9 {
				t.Errorf("image %d, class %d: score %g, and a fit without it gives %g", out, class, got[class], want)
			}
		}
		judged++
	}))
	if judged != count {
		t.Errorf("%d images were judged", judged)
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

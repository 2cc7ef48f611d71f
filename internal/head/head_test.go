package head

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNearestNeighboursAreOtherRows(t *testing.T) {
	if got, want := nearestNeighbours(Matrix{2, []float32{0, 0, 9, 9, 1, 0, 7, 9, 3, 3}}), []int{2, 3, 0, 1, 2}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLeavingOneOutEqualsFittingAgain(t *testing.T) {
	const count, width = 30, 5
	counts := []int{20, 7, 3}
	random, m, labels := rand.New(rand.NewPCG(1, 1)), NewMatrix(count, width), []int(nil)
	for i := range m.Values {
		m.Values[i] = random.Float32()
	}
	for class, images := range counts {
		labels = append(labels, slices.Repeat([]int{class}, images)...)
	}
	judged := 0
	check(t, leaveOneOut(t.Context(), m, labels, counts, func(out int, got []float64) {
		// Least squares, with the penalty as further rows.
		x, y := mat.NewDense(count+width+1, width+1, nil), mat.NewDense(count+width+1, len(counts), nil)
		own := mat.NewVecDense(width+1, nil)
		for i, label := range labels {
			root := math.Pow(count/float64(len(counts)*counts[label]), 0.25)
			for k, value := range append(slices.Clone(m.Row(i)), 1) {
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

// With few distinct values no split is lost to the bins, so the root must match an exhaustive search.
func TestATreeTakesThePurestSplit(t *testing.T) {
	const count, width, classes = 60, 5, 3
	for seed := range uint64(50) {
		random, m, labels := rand.New(rand.NewPCG(seed, 0)), Matrix{Width: width}, []int(nil)
		for range count {
			labels = append(labels, random.IntN(classes))
			for range width {
				m.Values = append(m.Values, float32(random.IntN(4)))
			}
		}
		gini := func(feature int, threshold float32) (impurity float64) {
			sides := map[bool][]int{}
			for i, label := range labels {
				low := m.Row(i)[feature] <= threshold
				sides[low] = append(sides[low], label)
			}
			for _, side := range sides {
				for _, a := range side {
					impurity += float64(len(slices.DeleteFunc(slices.Clone(side), func(b int) bool { return a == b }))) / float64(len(side))
				}
			}
			return impurity
		}
		least := math.Inf(1)
		for i := range width * 3 {
			least = min(least, gini(i/3, float32(i%3)))
		}
		tree, err := GrowTree(t.Context(), m, labels, classes)
		check(t, err)
		if root := tree.Splits[0]; gini(int(root[0]), root[1]) > least+1e-9 {
			t.Errorf("seed %d: the root %v leaves %g, and %g is possible", seed, root, gini(int(root[0]), root[1]), least)
		}
	}
}

func TestAFoldedScalingGivesTheSameLogits(t *testing.T) {
	raw := Matrix{2, []float32{1, 50, 2, 10, 6, 30}}
	scaled, weight, bias := Matrix{2, slices.Clone(raw.Values)}, []float32{1, -2, 0.5, 3}, []float32{0.1, -1}
	scaling := scaled.Standardise(1)
	want := scaled.Dense(weight, bias).Values
	scaling.FoldInto(weight, bias)
	if got := raw.Dense(weight, bias).Values; !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
		t.Errorf("got %v, want %v", got, want)
	}
}

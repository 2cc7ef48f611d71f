package head

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Suspect is a row that looks more like another class than its own.
type Suspect struct {
	Row, LooksLike int
	Doubt          float64 // the higher, the plainer the case
}

// AuditLabels lists the suspects, the plainest first. Each row is judged by a ridge regression on all the
// others, so its own label has no say. counts has the number of rows in each class.
func AuditLabels(ctx context.Context, m Matrix, labels, counts []int) (suspects []Suspect, err error) {
	err = leaveOneOut(ctx, m, labels, counts, func(row int, scores []float64) {
		label, best := labels[row], slices.Index(scores, slices.Max(scores))
		// The only image of its class has nothing to be like.
		if best >= 0 && scores[best] > scores[label] && counts[label] > 1 {
			// A hard image looks a little like its own class too, and one with a wrong label does not.
			suspects = append(suspects, Suspect{row, best, scores[best] - 1.5*scores[label]})
		}
	})
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return cmp.Compare(b.Doubt, a.Doubt) })
	return suspects, err
}

// leaveOneOut fits a ridge regression of the labels, as ones and zeros, on the features. It gives
// use each image's scores from the fit without that image, which follow from the one whole fit.
func leaveOneOut(ctx context.Context, m Matrix, labels, counts []int, use func(image int, scores []float64)) error {
	const block, penalty = 512, 1
	count, width := len(labels), m.Width+1 // with a constant
	// A rare class counts for more, or its images would all look like the common ones.
	weights := make([]float64, len(counts))
	for class, images := range counts {
		weights[class] = math.Sqrt(float64(count) / float64(max(len(counts)*images, 1)))
	}
	eachBlock := func(visit func(first int, x *mat.Dense)) { // Each row of x is scaled by the root of its weight.
		for first := 0; first < count && ctx.Err() == nil; first += block {
			x := mat.NewDense(min(block, count-first), width, nil)
			for i := range x.RawMatrix().Rows {
				row, root := x.RawRowView(i), math.Sqrt(weights[labels[first+i]])
				for k, value := range m.Row(first + i) {
					row[k] = root * float64(value)
				}
				row[width-1] = root
			}
			visit(first, x)
		}
	}
	gram, sums := mat.NewDense(width, width, nil), mat.NewDense(len(counts), width, nil)
	eachBlock(func(first int, x *mat.Dense) {
		var product mat.Dense
		product.Mul(x.T(), x)
		gram.Add(gram, &product)
		for i := range x.RawMatrix().Rows {
			label := labels[first+i]
			floats.AddScaled(sums.RawRowView(label), math.Sqrt(weights[label]), x.RawRowView(i))
		}
	})
	for k := range width {
		gram.Set(k, k, gram.At(k, k)+penalty)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(gram); err != nil {
		return errors.New("the network's features for these images are not finite")
	}
	eachBlock(func(first int, x *mat.Dense) {
		var solved, fitted mat.Dense
		solved.Mul(x, &inverse)
		fitted.Mul(&solved, sums.T())
		for i := range x.RawMatrix().Rows {
			label, scores := labels[first+i], fitted.RawRowView(i)
			leverage := floats.Dot(solved.RawRowView(i), x.RawRowView(i)) // the say that its own label had
			floats.Scale(1/math.Sqrt(weights[label]), scores)
			scores[label] -= leverage
			floats.Scale(1/(1-leverage), scores)
			use(first+i, scores)
		}
	})
	return ctx.Err()
}

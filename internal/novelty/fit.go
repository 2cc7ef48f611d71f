package novelty

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
)

// Sample is the features of some training images.
type Sample struct {
	Layer      string
	Shape      graph.Shape // of one image's features
	Features   head.Matrix // channels last
	Classes    []int       // of each row, by any numbering
	Folds      []int       // of each row; below 0 for one that is never left out
	Directions int         // the most that are whitened
}

// Fit makes a detector, and scales the sample's rows to length 1. The threshold comes from cross-validation,
// which is right for features that did not learn from these images.
func Fit(s Sample) *Detector {
	for row := range slices.Chunk(s.Features.Values, s.Features.Width) {
		normalise(row)
	}
	weights, means := s.fit(func(int) bool { return true })
	d := &Detector{Layer: s.Layer, Means: means, Threshold: 1, Weights: weights.Values}
	var outOfFold []float32
	for fold := range slices.Max(s.Folds) + 1 {
		if others, means := s.fit(func(row int) bool { return s.Folds[row] != fold }); means > 0 {
			outOfFold = s.appendDistances(outOfFold, others, means, func(row int) bool { return s.Folds[row] == fold })
		}
	}
	if !d.Calibrate(outOfFold) {
		d.Threshold = max(s.gapBetweenClasses(weights, means), leastThreshold)
	}
	weights.ToChannelsFirst(s.Shape.C)
	return d
}

// fit gives a detector's weights, channels last, from the rows that are taken.
func (s Sample) fit(taken func(row int) bool) (weights head.Matrix, count int) {
	width, members := s.Features.Width, map[int][]int{}
	var classes []int
	for row, class := range s.Classes {
		if !taken(row) {
			continue
		}
		if members[class] = append(members[class], row); len(members[class]) == 1 {
			classes = append(classes, class)
		}
	}
	means, residuals := head.NewMatrix(len(classes), width), head.Matrix{Width: width}
	for i, class := range classes {
		for _, row := range members[class] {
			addScaled(means.Row(i), 1/float32(len(members[class])), s.Features.Row(row))
		}
		for _, row := range members[class] {
			residuals.Values = append(residuals.Values, s.Features.Row(row)...)
			addScaled(residuals.Row(residuals.Rows()-1), -1, means.Row(i))
		}
	}
	a := whitening(residuals, min(s.Directions, residuals.Rows()-len(classes), width/2))
	for mean := range slices.Chunk(means.Values, width) { // Each becomes (I - AᵀA)·mean, over its whitened length.
		plain := slices.Clone(mean)
		for direction := range slices.Chunk(a.Values, width) {
			addScaled(mean, -dot(direction, plain), direction)
		}
		scaleByRoot(mean, dot(mean, plain))
	}
	return head.Matrix{Width: width, Values: slices.Concat(means.Values, a.Values)}, len(classes)
}

// whitening gives A, with which I - AᵀA is the inverse of the residuals' covariance but for a factor.
func whitening(residuals head.Matrix, count int) head.Matrix {
	const shrinkage = 0.1 // of the mean variance, added in every direction
	a := principalDirections(residuals, count)
	if count == 0 {
		return a
	}
	total := dot(residuals.Values, residuals.Values)
	variances, rest := make([]float32, count), total
	for i, along := range slices.Collect(slices.Chunk(products(a, residuals).Values, residuals.Rows())) {
		variances[i] = dot(along, along)
		rest -= variances[i]
	}
	added := shrinkage * total / float32(a.Width)
	floor := max(rest, 0)/float32(a.Width-count) + added
	for i, variance := range variances {
		share := 0.0
		if variance+added > floor {
			share = float64(1 - floor/(variance+added))
		}
		scale(a.Row(i), float32(math.Sqrt(share)))
	}
	return a
}

// principalDirections is orthogonal iteration. The rows are orthonormal, or zero where x has no more directions.
func principalDirections(x head.Matrix, count int) head.Matrix {
	const iterations = 4
	q, random := head.NewMatrix(count, x.Width), rand.New(rand.NewPCG(0, 0))
	for k := range q.Values {
		q.Values[k] = float32(random.NormFloat64())
	}
	for iteration := 0; iteration < iterations && count > 0; iteration++ {
		blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, general(products(q, x)), general(x), 0, general(q))
		for i := range count {
			row := q.Row(i)
			normalise(row)
			for range 2 { // Gram-Schmidt in float32 needs a second round.
				for j := range i {
					addScaled(row, -dot(row, q.Row(j)), q.Row(j))
				}
			}
			if dot(row, row) < 1e-10 {
				clear(row)
			}
			normalise(row)
		}
	}
	return q
}

func (s Sample) appendDistances(distances []float32, weights head.Matrix, means int, taken func(row int) bool) []float32 {
	for i := range s.Classes {
		if row := s.Features.Row(i); taken(i) {
			distances = append(distances, distance(row, products(head.Matrix{Width: len(row), Values: row}, weights).Values, means))
		}
	}
	return distances
}

// gapBetweenClasses stands in for a threshold where there is about one image of each class: it is the
// furthest that any image lies from its second nearest class.
func (s Sample) gapBetweenClasses(weights head.Matrix, means int) (gap float32) {
	all := products(s.Features, weights)
	for i := range all.Rows() {
		row := all.Row(i)
		row[max(slices.Index(row[:means], slices.Max(row[:means])), 0)] = 0
		gap = max(gap, distance(s.Features.Row(i), row, means))
	}
	return gap
}

// products is a·bᵀ.
func products(a, b head.Matrix) head.Matrix {
	c := head.NewMatrix(a.Rows(), b.Rows())
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, general(a), general(b), 0, general(c))
	return c
}

func general(m head.Matrix) blas32.General {
	return blas32.General{Rows: m.Rows(), Cols: m.Width, Stride: m.Width, Data: m.Values}
}

func addScaled(to []float32, factor float32, x []float32) {
	blas32.Implementation().Saxpy(len(x), factor, x, 1, to, 1)
}

func scale(x []float32, factor float32) { blas32.Implementation().Sscal(len(x), factor, x, 1) }

func normalise(x []float32) { scaleByRoot(x, dot(x, x)) }

// scaleByRoot divides x by the root of square. It makes x zero if that has no root, as after features that overflowed.
func scaleByRoot(x []float32, square float32) {
	if !(square > 0 && square <= math.MaxFloat32) {
		clear(x)
		return
	}
	scale(x, float32(1/math.Sqrt(float64(square))))
}

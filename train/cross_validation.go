package train

import (
	"context"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

const (
	foldCount = 5
	noFold    = -1 // for an image that is never left out
)

// penalties are tried in turn, each from the solutions for the one before, until the held-out loss rises.
var penalties = []float32{1, 0.25, 0.06, 0.015, 0.004, 0.001}

// usualPenalty is for images that are too few to cross-validate.
const usualPenalty = 0.03

// The precisions of [regression.solve]. The folds' only rank the penalties, which lie fourfold apart.
const headPrecision, foldPrecision = 0.03, 0.15

// crossValidation is how a linear head did, at one penalty, on training images that it was not fitted to.
type crossValidation struct {
	penalty   float32
	losses    []float64    // summed over the folds up to each
	wrong     map[int]bool // for each row that was left out
	errorRate float64      // the mean over the classes
	solutions [][]float32  // without each fold
	sample    labelSample  // the rows that were left out, fold by fold, if thresholds are to be set on them

	firstFold        []int  // its rows
	withoutFirstFold func() // sets the model's head to the first solution
}

// logisticRegression fits a head of one dense layer, with the penalty that cross-validation finds best.
func (f *headFit) logisticRegression(ctx context.Context, layer graph.Dense) error {
	r, err := f.newRegression(layer)
	if err != nil {
		return err
	}
	defer r.trainer.Close()
	best, err := r.choosePenalty(ctx)
	if err != nil {
		return err
	}
	solution := make([]float32, len(r.before))
	for _, each := range best.solutions { // Their mean is nearly the answer.
		for k, value := range each {
			solution[k] += value / float32(len(best.solutions))
		}
	}
	_, all := partitionRows(f.folds, foldCount)
	if err := r.solve(ctx, solution, all, best.penalty, headPrecision); err != nil {
		return err
	}
	r.store(solution)
	best.firstFold, _ = partitionRows(f.folds, 0)
	best.errorRate, best.withoutFirstFold = f.want.meanClassError(best.wrong), func() { r.store(best.solutions[0]) }
	f.validation = best
	return nil
}

func (r *regression) choosePenalty(ctx context.Context) (crossValidation, error) {
	const enough, enoughToReject = 2500, 500 // held-out images; more folds would only add time
	_, inAFold := partitionRows(r.folds, noFold)
	folds := min(slices.Max(r.folds)+1, 1+foldCount*enough/max(len(inAFold), 1))
	zeros := slices.Repeat([][]float32{make([]float32, len(r.before))}, folds)
	best, earlier := crossValidation{penalty: usualPenalty, losses: slices.Repeat([]float64{math.Inf(1)}, folds), solutions: zeros}, zeros
	if folds == 0 {
		return best, nil
	}
	report := r.hooks.counter("Fitting the head")
	for i, penalty := range penalties {
		next := crossValidation{penalty: penalty, wrong: map[int]bool{}}
		for fold := range folds {
			if err := r.leaveOut(ctx, fold, extrapolate(earlier[fold], best.solutions[fold]), &next); err != nil {
				return best, err
			}
			report(i*folds+fold+1, len(penalties)*folds)
			// The first penalty that is too low takes the longest to solve, so it is given up as soon as that shows.
			if decides := len(next.wrong) >= enoughToReject || fold == folds-1; decides && !(next.losses[fold] < best.losses[fold]) {
				return best, nil
			}
		}
		best, earlier = next, best.solutions
	}
	return best, nil
}

// extrapolate guesses the solution for the next penalty from those for the last two.
func extrapolate(earlier, last []float32) []float32 {
	next := make([]float32, len(last))
	for k := range next {
		next[k] = last[k] + 0.7*(last[k]-earlier[k])
	}
	return next
}

// leaveOut solves without one fold, and adds the solution and its results on that fold to v.
func (r *regression) leaveOut(ctx context.Context, fold int, solution []float32, v *crossValidation) error {
	heldOut, others := partitionRows(r.folds, fold)
	if err := r.solve(ctx, solution, others, v.penalty, foldPrecision); err != nil {
		return err
	}
	v.solutions, v.losses = append(v.solutions, solution), append(v.losses, 0)
	if fold > 0 {
		v.losses[fold] = v.losses[fold-1]
	}
	kind, done := r.model.OutputKind(), 0
	lossOf, unused := logLoss[kind](r.smoothing), make([]float32, r.trainer.classes)
	return r.eachBatch(ctx, solution, heldOut, func(logits []float32, _ targets) error {
		for row := range slices.Chunk(logits, r.trainer.classes) {
			want := r.want.pick(targets{}, heldOut[done])
			loss, err := lossOf(row, want, unused)
			if err != nil {
				return err
			}
			if r.classWeights != nil {
				loss *= float64(want.weight(0, r.classWeights))
			}
			if kind == nn.MultiLabel || len(r.recall) > 0 {
				v.sample.add(row, want.of(0))
			}
			v.losses[fold], v.wrong[heldOut[done]] = v.losses[fold]+loss, want.correct(kind, row) == 0
			done++
		}
		return nil
	})
}

// partitionRows lists the rows of one fold, and all the others.
func partitionRows(folds []int, fold int) (in, others []int) {
	for row, its := range folds {
		if its == fold {
			in = append(in, row)
		} else {
			others = append(others, row)
		}
	}
	return in, others
}

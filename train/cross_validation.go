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

// crossValidation is how a linear head did, at one penalty, on training images that it was not fitted to.
type crossValidation struct {
	penalty   float32
	loss      float64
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
	if err := r.solve(ctx, solution, all, best.penalty); err != nil {
		return err
	}
	r.store(solution)
	best.firstFold, _ = partitionRows(f.folds, 0)
	best.errorRate, best.withoutFirstFold = f.want.meanClassError(best.wrong), func() { r.store(best.solutions[0]) }
	f.validation = best
	return nil
}

func (r *regression) choosePenalty(ctx context.Context) (crossValidation, error) {
	const enough = 2500 // held-out images; more folds would only add time
	_, inAFold := partitionRows(r.folds, noFold)
	folds := min(slices.Max(r.folds)+1, 1+foldCount*enough/max(len(inAFold), 1))
	best := crossValidation{penalty: usualPenalty, loss: math.Inf(1), solutions: slices.Repeat([][]float32{make([]float32, len(r.before))}, folds)}
	report := r.hooks.counter("Fitting the head")
	for i, penalty := range penalties {
		next := crossValidation{penalty: penalty, wrong: map[int]bool{}}
		for fold, solution := range best.solutions {
			if err := r.leaveOut(ctx, fold, slices.Clone(solution), &next); err != nil {
				return best, err
			}
			report(i*folds+fold+1, len(penalties)*folds)
		}
		if folds == 0 || !(next.loss < best.loss) {
			break
		}
		best = next
	}
	return best, nil
}

// leaveOut solves without one fold, and adds the solution and its results on that fold to v.
func (r *regression) leaveOut(ctx context.Context, fold int, solution []float32, v *crossValidation) error {
	heldOut, others := partitionRows(r.folds, fold)
	if err := r.solve(ctx, solution, others, v.penalty); err != nil {
		return err
	}
	v.solutions = append(v.solutions, solution)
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
			v.loss, v.wrong[heldOut[done]] = v.loss+loss, want.correct(kind, row) == 0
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

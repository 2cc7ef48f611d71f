package train

import (
	"cmp"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/mpi"
)

// learn is [Trainer.Step] on a loader's batch, of which this rank holds a share, possibly an empty one.
// It leaves the same weights, moments and statistics on every rank.
func (t *Trainer) learn(batch *data.Batch) (float64, error) {
	if t.ranks.Size() == 1 {
		return t.Step(batch.Images, batch.Labels)
	}
	if err := t.ranks.Meet(nil); err != nil {
		return 0, err
	}
	// From here on, a rank does its part of every sum whatever goes wrong.
	sums := &batchSums{Buckets: t.buckets, rounded: t.Precision() == "bf16"}
	var gradient []float32
	if len(batch.Labels) > 0 {
		var loss float64
		if loss, sums.failure = t.assess(batch.Images, batch.Labels); sums.failure == nil {
			gradient, sums.loss, sums.correct = t.gradient[:len(batch.Labels)*t.classes], float32(loss*fractionOf(batch)), float32(t.correct)
		}
	}
	if err := t.plan.(backend.DataParallel).BackwardAll(gradient, float32(fractionOf(batch)), sums); err != nil {
		return 0, err
	}
	loss := float64(sums.loss)
	t.correct = int(sums.correct)
	if err := t.checkLoss(loss); err != nil {
		return 0, err
	}
	return loss, t.plan.Update(t.nextUpdate())
}

// measure has the norms' running statistics take in a batch, with no learning.
func (t *Trainer) measure(batch *data.Batch) (err error) {
	if len(batch.Labels) > 0 {
		_, err = t.forward(batch.Images, batch.Number)
	}
	if err != nil || t.ranks.Size() == 1 {
		return err
	}
	if err := t.ranks.Meet(nil); err != nil {
		return err
	}
	return t.plan.(backend.DataParallel).AverageStatistics(float32(fractionOf(batch)), &batchSums{Buckets: t.buckets})
}

// batchSums is the ranks' sums for one batch: the plan's tensors, and with them the batch's scores.
type batchSums struct {
	*mpi.Buckets
	rounded       bool // gradients travel in bf16, as the products that they are made of
	loss, correct float32
	failure       error // this rank's
}

func (b *batchSums) AddGradient(tensor []float32) {
	if b.rounded {
		b.AddRounded(tensor)
	} else {
		b.Add(tensor)
	}
}

func (b *batchSums) Wait(failure error) error {
	tally := []float32{b.loss, b.correct, 0} // and the ranks that failed
	if failure = cmp.Or(b.failure, failure); failure != nil {
		tally[2] = 1
	}
	b.Add(tally)
	b.Buckets.Wait()
	if b.loss, b.correct = tally[0], tally[1]; failure == nil && tally[2] > 0 {
		return mpi.ErrElsewhere
	}
	return failure
}

func fractionOf(batch *data.Batch) float64 {
	return float64(len(batch.Labels)) / float64(len(batch.Whole))
}

package train

import (
	"cmp"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/mpi"
)

// backwardOnAllRanks sums the gradients over the ranks, and gives the whole batch's loss. A rank does
// its part of every sum even after a failure, or the others would wait for ever.
func (t *Trainer) backwardOnAllRanks(loss float64, gradient []float32, fraction float64, failure error) (float64, error) {
	sums := &batchSums{
		Buckets: t.buckets, rounded: t.settings.device.TrainingPrecision() == device.BF16,
		loss: float32(loss * fraction), correct: float32(t.correct), failure: failure,
	}
	err := t.plan.(backend.DataParallel).BackwardAll(gradient, float32(fraction), sums)
	t.correct = int(sums.correct)
	return float64(sums.loss), err
}

// updateStatistics has the norms' running statistics take in a batch, with no learning.
func (t *Trainer) updateStatistics(batch *data.Batch) (err error) {
	if len(batch.Labels) > 0 {
		_, err = t.forward(batch.Images, batch.Number)
	}
	if err != nil || t.settings.ranks.Size() == 1 {
		return err
	}
	if err := t.settings.ranks.Meet(nil); err != nil {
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

// fractionOf is this rank's part of a batch.
func fractionOf(batch *data.Batch) float64 {
	return float64(len(batch.Labels)) / float64(len(batch.Whole))
}

package train

import (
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
	// From here to Wait, a rank does its part of every sum whatever goes wrong.
	var loss float64
	var err error
	t.correct = 0
	if len(batch.Labels) > 0 {
		loss, err = t.assess(batch.Images, batch.Labels)
	}
	t.addStatistics(batch)
	addGradient := t.buckets.Add
	if t.Precision() == "bf16" { // The gradients are made of such products anyway.
		addGradient = t.buckets.AddRounded
	}
	if len(batch.Labels) > 0 && err == nil {
		err = t.onHost().BackwardEach(t.gradient[:len(batch.Labels)*t.classes], addGradient)
	} else {
		t.onHost().ZeroEach(addGradient)
	}
	tally := []float32{float32(loss * fractionOf(batch)), float32(t.correct), 0} // and the failures
	if err != nil {
		tally[2] = 1
	}
	t.buckets.Add(tally)
	t.buckets.Wait()

	loss, t.correct = float64(tally[0]), int(tally[1])
	switch {
	case err != nil:
		return 0, err
	case tally[2] > 0:
		return 0, mpi.ErrElsewhere
	}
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
	t.addStatistics(batch)
	t.buckets.Wait()
	return nil
}

// addStatistics starts on the mean of the ranks' running statistics, in which each counts by its images.
func (t *Trainer) addStatistics(batch *data.Batch) {
	fraction := float32(fractionOf(batch))
	for _, values := range t.onHost().Statistics() {
		for i := range values {
			values[i] *= fraction
		}
		t.buckets.Add(values)
	}
}

func fractionOf(batch *data.Batch) float64 {
	return float64(len(batch.Labels)) / float64(len(batch.Whole))
}

// onHost is the plan of a run with several ranks, which is always on the CPU.
func (t *Trainer) onHost() backend.HostTraining { return t.plan.(backend.HostTraining) }

package train

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/mpi"
)

// Ranks is the processes of an MPI job, as one of them sees them. nil is a process that works alone.
type Ranks struct{ group *mpi.Group }

// JoinRanks finds the processes that mpirun or srun started beside this one, and gives nil if there
// are none. It fails if there are some and the build lacks the tag mpi. Call it once, and Close the
// result before the program ends.
func JoinRanks() (*Ranks, error) {
	group, err := mpi.Join()
	if group == nil {
		return nil, err
	}
	return &Ranks{group}, err
}

// members is nil for a process that works alone, and its methods then do nothing.
func (r *Ranks) members() *mpi.Group {
	if r == nil {
		return nil
	}
	return r.group
}

// Rank is this process's number, from 0.
func (r *Ranks) Rank() int { return r.members().Rank() }

// Size is the number of processes.
func (r *Ranks) Size() int { return r.members().Size() }

// Cores is this rank's share of its host's.
func (r *Ranks) Cores() int { return r.members().Cores() }

// Meet waits for every rank to call it. If any passes an error, all get one.
func (r *Ranks) Meet(err error) error { return r.members().Meet(err) }

// Close leaves the job.
func (r *Ranks) Close() { r.members().Close() }

// Across shares a run of [Fit] or [FineTune] among ranks, each of which must make the same call. All
// return the same weights, or all fail. [Batch] counts the images of all ranks together, and only
// rank 0 reads and writes the [Checkpoint].
func Across(ranks *Ranks) Option {
	return apply(func(s *settings) {
		if s.ranks = ranks.members(); s.threads == 0 {
			s.threads = ranks.Cores()
		}
	})
}

func shareOf(ranks *mpi.Group) data.Share { return data.Share{Part: ranks.Rank(), Of: ranks.Size()} }

// agreeOnSettings stops ranks that would take different steps, or lay their gradients out differently.
func (s *settings) agreeOnSettings() error {
	record, err := s.record()
	if err != nil {
		return err
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(record, &values); err != nil {
		return err
	}
	facts := map[string]string{"the instruction set": s.device.Capabilities().ISA, "resume": strconv.FormatBool(s.resume)}
	for name, value := range values {
		facts[name] = strings.Trim(string(value), `"`)
	}
	return s.ranks.Agree(facts, "the ranks are set up differently", "give all the same settings, and on unlike processors the same CNN_ISA and precision")
}

// agreeOnStart stops ranks that differ in what the run has made of its settings and its data.
func (r *run) agreeOnStart(id identity) error {
	if r.batch < r.ranks.Size() {
		return &SettingError{"batch", strconv.Itoa(r.batch), fmt.Errorf(
			"it is shared among %d ranks, which need an image each; use a larger batch or fewer ranks", r.ranks.Size())}
	}
	if err := r.agreeOnSettings(); err != nil {
		return err
	}
	return r.ranks.Agree(map[string]string{
		"the first model's digest": id.Start, "the training images' digest": id.Train.Digest, "the held-out images' digest": id.Val.Digest,
	}, "the ranks see different data or models", "give every host the same files")
}

// noteSmallShares warns where batch norm, which sees one rank's images, has too few of them.
func (r *run) noteSmallShares() {
	const enough = 8
	if share := r.batch / r.ranks.Size(); r.normsLearn && share < enough && r.ranks.Size() > 1 {
		r.hooks.notef("Batch norm sees only one rank's %d images of each batch, which may cost accuracy; a batch of %d would give it %d.",
			share, enough*r.ranks.Size(), enough)
	}
}

// broadcastWeights gives every rank the weights of rank 0. Each fits the head for itself, and on
// another number of threads would round differently.
func (r *run) broadcastWeights() error {
	if err := r.ranks.Meet(nil); err != nil {
		return err
	}
	buckets := r.ranks.NewBuckets()
	for _, param := range graph.State(r.model) {
		if r.ranks.Rank() > 0 {
			clear(param.Data)
		}
		buckets.Add(param.Data)
	}
	buckets.Wait()
	return nil
}

// fromRank0 gives every rank the value that rank 0 has.
func fromRank0[T bool | int64 | float64](ranks *mpi.Group, value T) (T, error) {
	message, _ := binary.Append(nil, binary.LittleEndian, value) // These types have a fixed size.
	message, err := ranks.Broadcast(message)
	if err == nil {
		_, err = binary.Decode(message, binary.LittleEndian, &value)
	}
	return value, err
}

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

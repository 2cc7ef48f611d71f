package train

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// ErrDiverged is in the error of a run whose loss or weights ran away.
var ErrDiverged = errors.New("training diverged")

// Trainer takes single training steps. [Fit] and [FineTune] loop over one; it is exported for
// benchmarks and for callers with a loop of their own. It is for one goroutine at a time.
type Trainer struct {
	// Rate is the learning rate of the steps to come.
	Rate float64

	settings  *settings
	plan      backend.Training
	kind      nn.OutputKind
	objective objective
	input     int // values in an image
	classes   int
	steps     int            // taken so far
	shares    []float64      // of Rate, for each parameter
	rates     []backend.Rate // scratch, but for the choice of Muon
	outputs   [][]float32    // the logits, [batch, classes]
	gradient  []float32      // by them
	correct   int            // in the last batch
	buckets   *mpi.Buckets
}

// NewTrainer plans the training of a model. Of the settings it reads batch (64), optimizer (sgd),
// lr (0.01), momentum (0.9), weight-decay (0), lowest-lr, loss, label-smoothing (0), precision and seed.
// Close it when done.
func NewTrainer(model *nn.Model, options ...Option) (*Trainer, error) {
	s, err := newTrainingSettings(options)
	if err != nil {
		return nil, err
	}
	if err := model.CheckOneClass("a Trainer's Step"); err != nil {
		return nil, err
	}
	s.ranks = nil // Step takes whole batches.
	return s.trainerOf(model)
}

func (s *settings) trainerOf(model *nn.Model) (*Trainer, error) {
	if err := model.CheckHead(); err != nil {
		return nil, err
	}
	network, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	t, err := s.newTrainer(network, model.OutputKind())
	if err != nil {
		return nil, err
	}
	layers, shares := graph.Layers(model), map[*graph.Param]float64{}
	for i, layer := range layers {
		for _, param := range layer.State() {
			shares[param] = math.Pow(s.lowestLR, 1-float64(i)/float64(max(len(layers)-1, 1)))
		}
	}
	for i, param := range t.plan.Params() {
		t.shares[i] = shares[param]
	}
	if s.optimizer == "muon" {
		t.useMuon(layers)
	}
	return t, nil
}

func (s *settings) newTrainer(network *graph.Graph, kind nn.OutputKind) (*Trainer, error) {
	batch := (s.batch + s.ranks.Size() - 1) / s.ranks.Size() // a rank's largest share
	plan, err := s.device.Training(network, batch, s.threads)
	if err != nil {
		return nil, err
	}
	params, classes := len(plan.Params()), network.Shape(network.Last()).Size()
	return &Trainer{
		Rate: s.lr, settings: s, plan: plan, kind: kind, objective: s.objective(kind), input: network.Shape(graph.Input).Size(), classes: classes,
		shares: slices.Repeat([]float64{1}, params), rates: make([]backend.Rate, params), gradient: make([]float32, batch*classes),
		outputs: plan.Signature().Room(), buckets: s.ranks.NewBuckets(),
	}, nil
}

// Step learns from one batch, of images in [len(labels), height, width, channels], and returns the
// mean loss from before the update. An image in a short batch counts as much as one in a full batch.
func (t *Trainer) Step(images []float32, labels []int) (float64, error) {
	if len(labels) == 0 || len(labels) > t.settings.batch || len(images) != len(labels)*t.input {
		return 0, fmt.Errorf("a batch holds 1 to %d labels and %d values for each; this one has %d labels and %d values",
			t.settings.batch, t.input, len(labels), len(images))
	}
	want := targets{classes: labels}
	if err := want.check(t.classes); err != nil {
		return 0, err
	}
	return t.step(images, want, 1)
}

// learn is [Trainer.Step] on a loader's batch of the images.
func (t *Trainer) learn(batch *data.Batch, images *data.Set) (float64, error) {
	return t.step(batch.Images, batchTargets(batch, images), fractionOf(batch))
}

// step is the forward pass, the loss, the backward pass and the update. The images are this rank's
// fraction of the batch, possibly none. It leaves the same weights, moments and statistics on every rank.
func (t *Trainer) step(images []float32, want targets, fraction float64) (float64, error) {
	ranks := t.settings.ranks
	if err := ranks.Meet(nil); err != nil {
		return 0, err
	}
	loss, gradient, err := t.forwardAndLoss(images, want)
	if ranks.Size() > 1 {
		loss, err = t.backwardOnAllRanks(loss, gradient, fraction, err)
	} else if err == nil {
		err = t.plan.Backward(gradient, nil)
	}
	if err != nil {
		return 0, err
	}
	if !sane(loss) {
		return 0, t.diverged(fmt.Sprintf("the loss became %.3g", loss))
	}
	return loss, t.plan.Update(t.nextUpdate())
}

// forwardAndLoss gives some images' mean loss, and their part of a full batch's gradient by the logits.
func (t *Trainer) forwardAndLoss(images []float32, want targets) (loss float64, gradient []float32, err error) {
	if t.correct = 0; want.len() == 0 {
		return 0, nil, nil
	}
	logits, err := t.forward(images, t.steps)
	if err != nil {
		return 0, nil, err
	}
	gradient = t.gradient[:len(logits)]
	if loss, err = t.objective(logits, want, gradient); err != nil {
		return 0, nil, fmt.Errorf("the loss: %w", err)
	}
	t.correct = want.correct(t.kind, logits)
	if fullness := float32(want.len()) / float32(t.settings.batch); fullness < 1 {
		for i := range gradient {
			gradient[i] *= fullness
		}
	}
	return loss, gradient, nil
}

// forward runs a batch with the dropout masks of the given step.
func (t *Trainer) forward(images []float32, step int) ([]float32, error) {
	logits := t.outputs[0][:len(images)/t.input*t.classes]
	return logits, t.plan.Forward(images, t.maskSeed(step), t.outputs...)
}

// maskSeed picks a step's dropout masks, which differ from rank to rank.
func (t *Trainer) maskSeed(step int) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15 // Keeps the masks of neighbouring seeds apart.
	return t.settings.seed*goldenRatio + uint64(t.settings.ranks.Rank())<<40 + uint64(step)
}

// nextUpdate counts a step, and gives the optimiser's settings for it.
func (t *Trainer) nextUpdate() backend.Update {
	t.steps++
	s := t.settings
	for i, share := range t.shares {
		t.rates[i].Learning, t.rates[i].Decay = float32(t.Rate*share), float32(s.decay)
	}
	u := backend.Update{
		Rates: t.rates, Beta1: float32(s.momentum), Nesterov: s.momentum > 0,
		AdamW: s.optimizer != "sgd", Beta2: 0.999, Epsilon: 1e-8, Step: t.steps,
	}
	if s.optimizer == "muon" {
		u.MuonMomentum, u.Beta1 = u.Beta1, betaBesideMuon
	}
	return u
}

// Store writes what has been learnt to the model.
func (t *Trainer) Store() error { return t.plan.Store() }

// Close frees the trainer's memory at once. What has not been stored is lost.
func (t *Trainer) Close() { t.plan.Close() }

// Precision is the arithmetic of the steps: fp32 or bf16.
func (t *Trainer) Precision() string { return string(t.settings.device.TrainingPrecision()) }

// Threads is the number of threads that a step runs on.
func (t *Trainer) Threads() int { return t.plan.Threads() }

// LayerTime is one row of a profile. Limit is the least that Time could be on this machine, given its
// peak arithmetic and the bandwidth of its memory.
type LayerTime struct {
	Name, Pass, Algorithm string
	Time, Limit           time.Duration
}

// Profile calls run, which should take steps, and reports each layer's mean time.
func (t *Trainer) Profile(run func()) (rows []LayerTime) {
	for _, row := range t.plan.Profile(run) {
		rows = append(rows, LayerTime(row))
	}
	return rows
}

// sane is false for NaN, and for a loss from which no run comes back.
func sane(loss float64) bool { return math.Abs(loss) < 1e8 }

func (t *Trainer) diverged(symptom string) error {
	return setting.Errorf("%w at step %d: %s, most likely because the learning rate of %g is too high; try %s %g or lower",
		ErrDiverged, t.steps, symptom, t.settings.lr, setting.Name("lr"), rounded(min(t.settings.lr/10, 0.01)))
}

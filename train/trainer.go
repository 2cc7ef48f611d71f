package train

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/mpi"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/custom"
)

// ErrDiverged is in the error of a run whose loss or weights ran away.
var ErrDiverged = errors.New("training diverged")

// Trainer takes single training steps. [Fit] and [FineTune] loop over one; it is exported for
// benchmarks and for callers with a loop of their own. It is for one goroutine at a time.
type Trainer struct {
	// Rate is the learning rate of the steps to come.
	Rate float64

	settings *settings
	plan     backend.Training
	loss     Loss
	input    int // values in an image
	classes  int
	steps    int            // taken so far
	shares   []float64      // of Rate, for each parameter
	rates    []backend.Rate // scratch
	outputs  [][]float32    // the logits, [batch, classes]
	gradient []float32      // by them
	correct  int            // in the last batch
	ranks    *Ranks         // that share each batch
	buckets  *mpi.Buckets
}

// NewTrainer plans the training of a model. Of the settings it reads batch (64), optimizer (sgd),
// lr (0.01), momentum (0.9), weight-decay (0), lowest-lr, loss, label-smoothing (0), precision and seed.
func NewTrainer(model *nn.Model, options ...Option) (*Trainer, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	s.ranks = nil // Step takes whole batches.
	return s.trainerOf(model)
}

func (s *settings) trainerOf(model *nn.Model) (*Trainer, error) {
	network, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	t, err := s.sharedTrainer(network, s.ranks)
	if err != nil {
		return nil, err
	}
	steps, shares := graph.Layers(model), map[*graph.Param]float64{}
	for i, step := range steps {
		for _, param := range step.State() {
			shares[param] = math.Pow(s.lowestLR, 1-float64(i)/float64(max(len(steps)-1, 1)))
		}
	}
	for i, param := range t.plan.Params() {
		t.shares[i] = shares[param]
	}
	return t, nil
}

// newTrainer makes a trainer that works alone.
func (s *settings) newTrainer(network *graph.Graph) (*Trainer, error) {
	return s.sharedTrainer(network, nil)
}

func (s *settings) sharedTrainer(network *graph.Graph, ranks *Ranks) (*Trainer, error) {
	batch := largestShare(ranks, s.batch)
	plan, err := device.CPU.NewTraining(network, backend.Options{Batch: batch, Threads: s.threads, BFloat16: s.trainingPrecision() == "bf16"})
	if err != nil {
		return nil, err
	}
	params, classes := len(plan.Params()), network.Shape(network.Last()).Size()
	t := &Trainer{
		Rate: s.lr, settings: s, plan: plan, loss: s.loss, input: network.Shape(graph.Input).Size(), classes: classes,
		shares: slices.Repeat([]float64{1}, params), rates: make([]backend.Rate, params), gradient: make([]float32, batch*classes),
		outputs: plan.Signature().Room(), ranks: ranks, buckets: ranks.NewBuckets(),
	}
	switch {
	case t.loss != nil:
	case s.lossName == "focal":
		t.loss = custom.Focal(2)
	default:
		t.loss = crossEntropy{s.smoothing}
	}
	if s.classWeights != nil {
		t.loss = balancedLoss{t.loss, s.classWeights}
	}
	return t, nil
}

// Step learns from one batch, of images in [len(labels), height, width, channels], and returns the
// mean loss from before the update. An image in a short batch counts as much as one in a full batch.
func (t *Trainer) Step(images []float32, labels []int) (float64, error) {
	if len(labels) == 0 || len(labels) > t.settings.batch || len(images) != len(labels)*t.input {
		return 0, fmt.Errorf("a batch holds 1 to %d labels and %d values for each; this one has %d labels and %d values",
			t.settings.batch, t.input, len(labels), len(images))
	}
	if slices.Min(labels) < 0 || slices.Max(labels) >= t.classes {
		return 0, fmt.Errorf("labels must be from 0 to %d", t.classes-1)
	}
	loss, err := t.assess(images, labels)
	if err != nil {
		return 0, err
	}
	if err := t.checkLoss(loss); err != nil {
		return 0, err
	}
	if err := t.plan.Backward(t.gradient[:len(labels)*t.classes], nil); err != nil {
		return 0, err
	}
	return loss, t.plan.Update(t.nextUpdate())
}

// assess gives some images' mean loss, and leaves their part of a full batch's gradient in t.gradient.
func (t *Trainer) assess(images []float32, labels []int) (float64, error) {
	logits, err := t.forward(images, t.steps)
	if err != nil {
		return 0, err
	}
	gradient := t.gradient[:len(labels)*t.classes]
	loss, err := t.loss.Loss(logits, labels, gradient)
	if err != nil {
		return 0, fmt.Errorf("the loss: %w", err)
	}
	t.correct = 0
	for i, label := range labels {
		if argmax(logits[i*t.classes:][:t.classes]) == label {
			t.correct++
		}
	}
	if fullness := float32(len(labels)) / float32(t.settings.batch); fullness < 1 {
		for i := range gradient {
			gradient[i] *= fullness
		}
	}
	return loss, nil
}

func (t *Trainer) checkLoss(loss float64) error {
	if !sane(loss) {
		return t.diverged(fmt.Sprintf("the loss became %.3g", loss))
	}
	return nil
}

// forward runs a batch with the dropout masks of the given step, which differ from rank to rank.
func (t *Trainer) forward(images []float32, step int) ([]float32, error) {
	const goldenRatio = 0x9e3779b97f4a7c15 // Keeps the masks of neighbouring seeds apart.
	logits := t.outputs[0][:len(images)/t.input*t.classes]
	return logits, t.plan.Forward(images, t.settings.seed*goldenRatio+uint64(t.ranks.Rank())<<40+uint64(step), t.outputs...)
}

// nextUpdate counts a step, and gives the optimiser's settings for it.
func (t *Trainer) nextUpdate() backend.Update {
	t.steps++
	s := t.settings
	for i, share := range t.shares {
		t.rates[i] = backend.Rate{Learning: float32(t.Rate * share), Decay: float32(s.decay)}
	}
	return backend.Update{
		Rates: t.rates, Beta1: float32(s.momentum), Nesterov: s.momentum > 0,
		AdamW: s.optimizer == "adamw", Beta2: 0.999, Epsilon: 1e-8, Step: t.steps,
	}
}

// Store writes what has been learnt to the model.
func (t *Trainer) Store() error { return t.plan.Store() }

// Precision is the arithmetic of the steps: fp32 or bf16.
func (t *Trainer) Precision() string { return t.settings.trainingPrecision() }

// Threads is the number of threads that a step runs on.
func (t *Trainer) Threads() int { return t.plan.Threads() }

// Profile calls run, which should take steps, and reports each layer's mean time.
func (t *Trainer) Profile(run func()) []backend.LayerTime { return t.plan.Profile(run) }

// sane is false for NaN, and for a loss from which no run comes back.
func sane(loss float64) bool { return math.Abs(loss) < 1e8 }

func (t *Trainer) diverged(symptom string) error {
	return fmt.Errorf("%w at step %d: %s, most likely because the learning rate of %g is too high; try --lr %g or lower",
		ErrDiverged, t.steps, symptom, t.settings.lr, rounded(min(t.settings.lr/10, 0.01)))
}

func argmax(values []float32) (best int) {
	for i, value := range values {
		if value > values[best] {
			best = i
		}
	}
	return best
}

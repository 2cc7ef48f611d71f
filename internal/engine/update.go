package engine

import (
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// Rate is one parameter's learning rate and weight decay for one step.
type Rate struct{ Learning, Decay float32 }

// update is the optimiser's step, with the settings of the one in progress.
type update struct {
	steps    []*step
	pieces   []piece
	rates    []Rate
	settings kernel.Update // its Rate is a factor for every parameter's
	adam     bool
}

// piece is one task's part of a parameter.
type piece struct{ parameter, first, end int }

func (t *Training) planUpdate() {
	const pieceSize = 1 << 14
	s := &step{name: "optimiser", pass: "update", run: t.updatePiece}
	for i, p := range t.learning {
		for first := 0; first < len(p.weights()); first += pieceSize {
			t.update.pieces = append(t.update.pieces, piece{i, first, min(first+pieceSize, len(p.weights()))})
		}
		for range 5 { // weights and a moment in and out, and gradients in
			s.uses = append(s.uses, owned(p.weights()))
		}
	}
	s.tasks = exactly(len(t.update.pieces))
	t.update.steps, t.steps = []*step{s}, append(t.steps, s)
}

// SGD takes a step as torch.optim.SGD does. rates follows Params.
func (t *Training) SGD(rates []Rate, momentum float32, nesterov bool) {
	settings := kernel.Update{Rate: 1, Beta1: momentum, Mix1: 1}
	if nesterov {
		settings.Mix1, settings.Mix2 = momentum, 1
	}
	t.step(rates, settings, false)
}

// AdamW takes step number step, counted from 1, as torch.optim.AdamW does.
func (t *Training) AdamW(rates []Rate, beta1, beta2, epsilon float32, step int) {
	bias1 := float32(1 - math.Pow(float64(beta1), float64(step)))
	bias2 := float32(math.Sqrt(1 - math.Pow(float64(beta2), float64(step))))
	settings := kernel.Update{Rate: bias2 / bias1, Beta1: beta1, Beta2: beta2, Mix1: 1 - beta1, Mix2: 1 - beta2, Epsilon: epsilon * bias2}
	t.step(rates, settings, true)
}

func (t *Training) step(rates []Rate, settings kernel.Update, adam bool) {
	for _, p := range t.learning {
		p.slot(Moment1)
		if adam {
			p.slot(Moment2)
		}
	}
	t.update.rates, t.update.settings, t.update.adam = rates, settings, adam
	_ = t.run(t.update.steps) // only custom operations fail
}

func (t *Training) updatePiece(w *worker, task int) {
	at := t.update.pieces[task]
	slots, rate, u := &t.learning[at.parameter].slots, t.update.rates[at.parameter], t.update.settings
	u.Weights, u.Gradients, u.Moment1 = slots[Weight][at.first:at.end], slots[Gradient][at.first:], slots[Moment1][at.first:]
	u.Rate, u.Decay = u.Rate*rate.Learning, rate.Decay
	if t.update.adam {
		u.Moment2, u.Decay = slots[Moment2][at.first:], rate.Decay*rate.Learning
		w.Adam(&u)
	} else {
		w.SGD(&u)
	}
}

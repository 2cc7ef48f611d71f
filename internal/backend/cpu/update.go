package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/kernel"
)

// update is the optimiser's step, with the settings of the one in progress.
type update struct {
	steps    []*step
	pieces   []piece
	rates    []backend.Rate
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

// Update implements [backend.Training].
func (t *Training) Update(u backend.Update) error {
	settings := kernel.Update{Rate: 1, Beta1: u.Beta1, Mix1: 1}
	switch {
	case u.AdamW:
		bias1, bias2 := u.BiasCorrections()
		settings = kernel.Update{Rate: bias2 / bias1, Beta1: u.Beta1, Beta2: u.Beta2, Mix1: 1 - u.Beta1, Mix2: 1 - u.Beta2, Epsilon: u.Epsilon * bias2}
	case u.Nesterov:
		settings.Mix1, settings.Mix2 = u.Beta1, 1
	}
	for _, p := range t.learning {
		p.slot(backend.Moment1)
		if u.AdamW {
			p.slot(backend.Moment2)
		}
	}
	t.update.rates, t.update.settings, t.update.adam = u.Rates, settings, u.AdamW
	return t.run(t.update.steps)
}

func (t *Training) updatePiece(w *worker, task int) {
	at := t.update.pieces[task]
	slots, rate, u := &t.learning[at.parameter].slots, t.update.rates[at.parameter], t.update.settings
	u.Weights, u.Gradients, u.Moment1 = slots[backend.Weight][at.first:at.end], slots[backend.Gradient][at.first:], slots[backend.Moment1][at.first:]
	u.Rate, u.Decay = u.Rate*rate.Learning, rate.Decay
	if t.update.adam {
		u.Moment2, u.Decay = slots[backend.Moment2][at.first:], rate.Decay*rate.Learning
		w.Adam(&u)
	} else {
		w.SGD(&u)
	}
}

// Fused multi-tensor SGD and AdamW: one step updates equal pieces of all the parameters, in their packed layouts.

package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/conv"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// optimiser is that step, with the settings of the update in progress.
type optimiser struct {
	steps    []*plan.Step
	pieces   []piece
	rates    []backend.Rate
	settings kernel.Update // its Rate is a factor for every parameter's
	adam     bool
	muon     map[int]*muonFilter // by parameter; nil before the first update
}

// piece is one task's part of a parameter.
type piece struct{ parameter, first, end int }

func (t *training) planUpdate() {
	const pieceSize = 1 << 14
	o, s := &t.optimiser, &plan.Step{Name: "optimiser", Pass: "update", Run: t.updatePiece}
	for i, p := range t.learning {
		for first := 0; first < len(p.weights()); first += pieceSize {
			o.pieces = append(o.pieces, piece{i, first, min(first+pieceSize, len(p.weights()))})
		}
		for range 5 { // for the profile: weights and a moment in and out, and gradients in
			s.Uses = append(s.Uses, plan.Owned(p.weights()))
		}
	}
	s.Tasks = plan.Exactly(len(o.pieces))
	o.steps, t.steps = []*plan.Step{s}, append(t.steps, s)
}

// Update implements [backend.Training].
func (t *training) Update(u backend.Update) error {
	settings := kernel.Update{Rate: 1, Beta1: u.Beta1, Mix1: 1}
	switch {
	case u.AdamW:
		bias1, bias2 := u.BiasCorrections()
		settings = kernel.Update{Rate: bias2 / bias1, Beta1: u.Beta1, Beta2: u.Beta2, Mix1: 1 - u.Beta1, Mix2: 1 - u.Beta2, Epsilon: u.Epsilon * bias2}
	case u.Nesterov:
		settings.Mix1, settings.Mix2 = u.Beta1, 1
	}
	if err := t.planMuon(u.Rates); err != nil {
		return err
	}
	for i, p := range t.learning {
		p.slot(backend.Moment1)
		if f := t.optimiser.muon[i]; f != nil {
			f.rate, f.momentum = u.Rates[i].Learning, u.MuonMomentum
		} else if u.AdamW {
			p.slot(backend.Moment2)
		}
	}
	t.optimiser.rates, t.optimiser.settings, t.optimiser.adam = u.Rates, settings, u.AdamW
	return t.run(t.optimiser.steps)
}

// planMuon adds Muon's steps before the first update, if any parameter asks for them.
func (t *training) planMuon(rates []backend.Rate) error {
	o := &t.optimiser
	if o.muon != nil {
		return nil
	}
	muon := map[int]*muonFilter{}
	var filters []*muonFilter
	for i, p := range t.learning {
		if !rates[i].Muon {
			continue
		}
		filter, is := p.layout.(*conv.Filter)
		if !is || filter.Grouped() {
			return fmt.Errorf("%s is not the weight of a convolution without groups, so Muon cannot update it", p.Name)
		}
		muon[i] = newMuonFilter(p, filter)
		filters = append(filters, muon[i])
	}
	if o.muon = muon; len(filters) > 0 {
		steps := muonSteps(filters)
		o.steps, t.steps = append(o.steps, steps...), append(t.steps, steps...)
	}
	return nil
}

func (t *training) updatePiece(w *plan.Worker, task int) {
	at := t.optimiser.pieces[task]
	if t.optimiser.rates[at.parameter].Muon {
		return
	}
	slots, rate, u := &t.learning[at.parameter].slots, t.optimiser.rates[at.parameter], t.optimiser.settings
	u.Weights, u.Gradients, u.Moment1 = slots[backend.Weight][at.first:at.end], slots[backend.Gradient][at.first:], slots[backend.Moment1][at.first:]
	u.Rate, u.Decay = u.Rate*rate.Learning, rate.Decay
	if t.optimiser.adam {
		u.Moment2, u.Decay = slots[backend.Moment2][at.first:], rate.Decay*rate.Learning
		w.Adam(&u)
	} else {
		w.SGD(&u)
	}
}

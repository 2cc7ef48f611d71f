// Training: a forward pass, a backward pass and the optimiser's step, over one arena. Equal inputs on
// equally many threads give equal weights.

package cpu

import (
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

type training struct {
	*runner
	forward, backward             []*plan.Step
	optimiser                     optimiser
	learning                      []*parameter // in the graph's order
	statistics                    []*parameter // of the batch norms that follow the data
	readyHooks                    []readyHook  // in the order of the backward pass
	outputGradient, inputGradient []float32    // the caller's
	normMomentum                  float32
	seed                          uint64
	awaitingBackward              int // the images of a forward pass that no backward pass has followed
}

func newTraining(g *graph.Graph, target plan.Target) (*training, error) {
	target, err := withDefaults(target)
	if err != nil {
		return nil, err
	}
	target.Training = true
	t := &training{runner: newRunner(g, target), normMomentum: 0.1}
	e := newEmitter(t.runner, target)
	e.training = t
	size, err := compile(g, e, 1)
	if err != nil {
		return nil, err
	}
	t.planUpdate()
	t.frame.Arena = plan.Allocate(size)
	return t, nil
}

// SetNormMomentum implements [backend.Training].
func (t *training) SetNormMomentum(weight float32) { t.normMomentum = weight }

// Forward implements [backend.Training].
func (t *training) Forward(x []float32, seed uint64, outputs ...[]float32) error {
	err := t.bind(x, outputs)
	if t.seed, t.awaitingBackward = seed, t.frame.Images; err != nil {
		return err
	}
	return t.run(t.forward)
}

// Backward implements [backend.Training].
func (t *training) Backward(dOut, dIn []float32) error {
	if err := t.bindGradients(dOut, dIn); err != nil {
		return err
	}
	return t.run(t.backward)
}

func (t *training) bindGradients(dOut, dIn []float32) error {
	images := t.awaitingBackward
	t.outputGradient, t.inputGradient, t.awaitingBackward = dOut, dIn, 0
	return t.signature.CheckBackward(images, dOut, dIn)
}

// Params implements [backend.Training].
func (t *training) Params() []*graph.Param {
	params := make([]*graph.Param, len(t.learning))
	for i, p := range t.learning {
		params[i] = p.Param
	}
	return params
}

// Store implements [backend.Training].
func (t *training) Store() error {
	for _, p := range slices.Concat(t.learning, t.statistics) {
		p.layout.Unpack(p.Data, p.weights())
	}
	return nil
}

// Get implements [backend.Training].
func (t *training) Get(slot backend.Slot, p *graph.Param) ([]float32, error) {
	found := t.find(p)
	if found == nil {
		return nil, fmt.Errorf("%s is not a parameter that learns", p.Name)
	}
	values := make([]float32, len(p.Data))
	if found.slots[slot] != nil {
		found.layout.Unpack(values, found.slots[slot])
	}
	return values, nil
}

// Set implements [backend.Training].
func (t *training) Set(slot backend.Slot, p *graph.Param, values []float32) error {
	found := t.find(p)
	if found == nil || len(values) != len(p.Data) {
		return fmt.Errorf("%s is not a parameter of %d values that learns", p.Name, len(values))
	}
	found.layout.Pack(found.slot(slot), values)
	return nil
}

func (t *training) find(p *graph.Param) *parameter {
	for _, candidate := range t.learning {
		if candidate.Param == p {
			return candidate
		}
	}
	return nil
}

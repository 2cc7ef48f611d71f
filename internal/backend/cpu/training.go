package cpu

import (
	"fmt"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// Training is a plan that learns. No gradient is computed below the lowest parameter that is not
// frozen. It is for one goroutine at a time. Equal inputs on equally many threads give equal weights.
type Training struct {
	*plan
	forward, backward             []*step
	update                        update
	learning                      []*parameter // in the graph's order
	statistics                    []*parameter // of the batch norms that follow the data
	finals                        []final      // in the order of the backward pass
	outputGradient, inputGradient []float32    // the caller's
	normMomentum                  float32
	seed                          uint64
	awaitingBackward              int // the images of a forward pass that no backward pass has followed
}

// newTraining plans g.
func newTraining(g *graph.Graph, o Options) (*Training, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	t := &Training{plan: newPlan(g, o), normMomentum: 0.1}
	p := newPlanner(t.plan, t)
	out := p.forward(g)
	if p.err != nil {
		return nil, p.err
	}
	forward := len(t.steps)
	t.noteFinals(p)
	p.backward(out)
	t.forward, t.backward = t.steps[:forward], t.steps[forward:]
	t.planUpdate()
	size, err := p.finish(1)
	if err != nil {
		return nil, err
	}
	t.shared.arena = allocate(size)
	return t, nil
}

// SetNormMomentum implements [backend.Training].
func (t *Training) SetNormMomentum(weight float32) { t.normMomentum = weight }

// Forward implements [backend.Training].
func (t *Training) Forward(x []float32, seed uint64, outputs ...[]float32) error {
	err := t.bind(x, outputs)
	if t.seed, t.awaitingBackward = seed, t.shared.images; err != nil {
		return err
	}
	return t.run(t.forward)
}

// Backward implements [backend.Training].
func (t *Training) Backward(dOut, dIn []float32) error {
	if err := t.bindGradients(dOut, dIn); err != nil {
		return err
	}
	return t.run(t.backward)
}

func (t *Training) bindGradients(dOut, dIn []float32) error {
	images := t.awaitingBackward
	t.outputGradient, t.inputGradient, t.awaitingBackward = dOut, dIn, 0
	return t.signature.CheckBackward(images, dOut, dIn)
}

// Params lists the parameters that learn, in the graph's order.
func (t *Training) Params() []*graph.Param {
	params := make([]*graph.Param, len(t.learning))
	for i, p := range t.learning {
		params[i] = p.Param
	}
	return params
}

// Store writes the weights and running statistics back to the graph's Params.
func (t *Training) Store() error {
	for _, list := range [][]*parameter{t.learning, t.statistics} {
		for _, p := range list {
			p.layout.unpack(p.Data, p.slots[backend.Weight])
		}
	}
	return nil
}

// Get returns a copy of a slot in PyTorch's layout.
func (t *Training) Get(slot backend.Slot, p *graph.Param) ([]float32, error) {
	found := t.find(p)
	if found == nil {
		return nil, fmt.Errorf("%s is not a parameter that learns", p.Name)
	}
	values := make([]float32, len(p.Data))
	if found.slots[slot] != nil {
		found.layout.unpack(values, found.slots[slot])
	}
	return values, nil
}

// Set overwrites a slot from PyTorch's layout.
func (t *Training) Set(slot backend.Slot, p *graph.Param, values []float32) error {
	found := t.find(p)
	if found == nil || len(values) != len(p.Data) {
		return fmt.Errorf("%s is not a parameter of %d values that learns", p.Name, len(values))
	}
	found.layout.pack(found.slot(slot), values)
	return nil
}

func (t *Training) find(p *graph.Param) *parameter {
	for _, candidate := range t.learning {
		if candidate.Param == p {
			return candidate
		}
	}
	return nil
}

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
	forward, backward []*step
	update            update
	learning          []*parameter // in the graph's order
	statistics        []*parameter // of the batch norms that follow the data
	finals            []final      // in the order of the backward pass
	results           []float32
	outputGradient    []float32
	normMomentum      float32
	seed              uint64
	awaitsBackward    bool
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
	t.shared.arena, t.results = allocate(size), make([]float32, o.Batch*t.out.Size())
	return t, nil
}

// SetNormMomentum implements [backend.Training].
func (t *Training) SetNormMomentum(weight float32) { t.normMomentum = weight }

// Forward runs a batch; seed picks the dropout masks. x must stay as it is until Backward returns.
func (t *Training) Forward(x []float32, seed uint64) ([]float32, error) {
	images, err := t.admit(x)
	if err != nil {
		return nil, err
	}
	t.shared.input, t.shared.output, t.shared.images = x, t.results[:images*t.out.Size()], images
	t.seed, t.awaitsBackward = seed, true
	return t.shared.output, t.run(t.forward)
}

// Backward takes the loss's gradient by the last Forward's result, and overwrites the parameters' gradients.
func (t *Training) Backward(dOut []float32) error {
	if err := t.startBackward(dOut); err != nil {
		return err
	}
	return t.run(t.backward)
}

// Statistics lends the running means and variances that Forward updates.
func (t *Training) Statistics() (list [][]float32) {
	for _, p := range t.statistics {
		list = append(list, p.weights())
	}
	return list
}

func (t *Training) startBackward(dOut []float32) error {
	if err := backend.CheckGradient(dOut, t.awaitsBackward, len(t.shared.output)); err != nil {
		return err
	}
	t.outputGradient, t.awaitsBackward = dOut, false
	return nil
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

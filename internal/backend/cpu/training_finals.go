package cpu

import (
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// final is a gradient, and the number of backward steps after which none reads or writes it.
type final struct {
	gradient []float32
	steps    int
}

// noteFinals has the planning of each operation's backward pass list its parameters' gradients.
func (t *Training) noteFinals(p *planner) {
	forward := len(t.steps)
	copies := map[*graph.Param][]*parameter{}
	for _, adopted := range t.learning {
		copies[adopted.Param] = append(copies[adopted.Param], adopted)
	}
	for v, n := range p.graph.Nodes[1:] {
		for _, param := range n.Op.Params() {
			if made := p.values[v+1]; made != nil && len(copies[param]) > 0 {
				back, gradient := made.back, copies[param][0].slots[backend.Gradient]
				copies[param] = copies[param][1:]
				made.back = func(dy source) {
					back(dy)
					t.finals = append(t.finals, final{gradient, len(t.steps) - forward})
				}
			}
		}
	}
}

// backwardEach is Backward, and hands each gradient to ready as soon as it is final. The rest of the
// pass leaves it alone, so it may be changed meanwhile. Order and layout depend only on the graph
// and the instruction set. Even a pass that fails hands over all of them.
func (t *Training) backwardEach(dOut []float32, ready func(gradient []float32)) error {
	done, err := 0, t.bindGradients(dOut, nil)
	for _, f := range t.finals {
		if err == nil {
			done, err = f.steps, t.run(t.backward[done:f.steps])
		}
		ready(f.gradient)
	}
	return err
}

// zeroEach is backwardEach for a batch of no images.
func (t *Training) zeroEach(ready func(gradient []float32)) {
	for _, f := range t.finals {
		clear(f.gradient)
		ready(f.gradient)
	}
}

// BackwardAll implements [backend.DataParallel].
func (t *Training) BackwardAll(dOut []float32, share float32, ranks backend.AllReduce) (err error) {
	if t.addStatistics(share, ranks); len(dOut) > 0 {
		err = t.backwardEach(dOut, ranks.AddGradient)
	} else {
		t.zeroEach(ranks.AddGradient)
	}
	return ranks.Wait(err)
}

// AverageStatistics implements [backend.DataParallel].
func (t *Training) AverageStatistics(share float32, ranks backend.AllReduce) error {
	t.addStatistics(share, ranks)
	return ranks.Wait(nil)
}

func (t *Training) addStatistics(share float32, ranks backend.AllReduce) {
	for _, p := range t.statistics {
		values := p.weights()
		for i := range values {
			values[i] *= share
		}
		ranks.Add(values)
	}
}

// Data-parallel training. Gradient-ready hooks start each gradient's all-reduce while the layers below it still run.

package cpu

import "github.com/cnn/cnn/internal/backend"

// readyHook is a gradient, and the number of backward steps after which none reads or writes it.
type readyHook struct {
	gradient []float32
	steps    int
}

// backwardEach is Backward, and hands each gradient to ready as soon as it is complete. The rest of the
// pass leaves it alone, so it may be changed meanwhile. Order and layout depend only on the graph
// and the instruction set. Even a pass that fails hands over all of them.
func (t *training) backwardEach(dOut []float32, ready func(gradient []float32)) error {
	done, err := 0, t.bindGradients(dOut, nil)
	for _, hook := range t.readyHooks {
		if err == nil {
			done, err = hook.steps, t.run(t.backward[done:hook.steps])
		}
		ready(hook.gradient)
	}
	return err
}

// zeroEach is backwardEach for a batch of no images.
func (t *training) zeroEach(ready func(gradient []float32)) {
	for _, hook := range t.readyHooks {
		clear(hook.gradient)
		ready(hook.gradient)
	}
}

// BackwardAll implements [backend.DataParallel].
func (t *training) BackwardAll(dOut []float32, share float32, ranks backend.AllReduce) (err error) {
	if t.addStatistics(share, ranks); len(dOut) > 0 {
		err = t.backwardEach(dOut, ranks.AddGradient)
	} else {
		t.zeroEach(ranks.AddGradient)
	}
	return ranks.Wait(err)
}

// AverageStatistics implements [backend.DataParallel].
func (t *training) AverageStatistics(share float32, ranks backend.AllReduce) error {
	t.addStatistics(share, ranks)
	return ranks.Wait(nil)
}

func (t *training) addStatistics(share float32, ranks backend.AllReduce) {
	for _, p := range t.statistics {
		values := p.weights()
		for i := range values {
			values[i] *= share
		}
		ranks.Add(values)
	}
}

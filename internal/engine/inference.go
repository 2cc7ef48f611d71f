package engine

import (
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// Inference is a plan that only predicts. It is for one goroutine at a time and needs no closing.
type Inference struct {
	*plan
	results []float32
	// With enough images each thread takes slices of the batch through the whole network by itself.
	// It waits for nobody, and its tensors stay in its cache.
	slice    int // images; 0 when the threads share each step instead
	slices   int // in this run
	runSlice func(w *worker, slice int)
}

// NewInference plans g. It copies the weights. A plan too big for memory is refused, with a batch that fits.
func NewInference(g *Graph, o Options) (*Inference, error) {
	o, err := o.withDefaults()
	if err != nil {
		return nil, err
	}
	n := &Inference{plan: newPlan(g, o), slice: sliceSize(g, o)}
	p, arenas := newPlanner(n.plan, nil), 1
	if n.slice > 0 {
		p.batch, p.threads, arenas = n.slice, 1, o.Threads
	}
	p.forward(g)
	size, err := p.finish(arenas)
	if err != nil {
		return nil, err
	}
	n.results, n.runSlice = make([]float32, o.Batch*n.out.Size()), n.takeThrough
	if n.slice == 0 {
		n.shared.arena = allocate(size)
		return n, nil
	}
	for _, m := range n.team.members {
		m.frame = &frame{arena: allocate(size)}
	}
	return n, nil
}

// sliceSize is as few images as make reading the weights cheap beside reading the tensors.
func sliceSize(g *Graph, o Options) int {
	custom := func(n node) bool { _, is := n.op.(Custom); return is }
	if o.Batch < max(o.Threads, 2) || slices.ContainsFunc(g.nodes, custom) {
		return 0
	}
	weights, largest := 0, 0
	for _, n := range g.nodes {
		largest = max(largest, n.shape.Size())
		for _, p := range paramsOf(n.op) {
			if op, is := n.op.(Conv); is && op.Input != (Range{}) {
				weights += len(p.Data) / kernel.Int8.Terms()
			} else {
				weights += len(p.Data)
			}
		}
	}
	most := ceilDiv(o.Batch, o.Threads)
	return ceilDiv(most, ceilDiv(most, weights/largest+1))
}

// Run takes len(x)/input.Size() images. The result is good until the next call.
func (n *Inference) Run(x []float32) ([]float32, error) {
	images, err := n.admit(x)
	if err != nil {
		return nil, err
	}
	n.shared.input, n.shared.output, n.shared.images = x, n.results[:images*n.out.Size()], images
	if n.slice == 0 {
		return n.shared.output, n.run(n.steps)
	}
	n.slices = min(roundUp(ceilDiv(images, n.slice), n.Threads()), images)
	n.team.each(n.slices, n.runSlice)
	n.team.levelScratch()
	return n.shared.output, nil
}

func (n *Inference) takeThrough(w *worker, slice int) {
	first, end := share(n.shared.images, n.slices, slice)
	w.input, w.output, w.images = n.shared.input[first*n.in.Size():], n.results[first*n.out.Size():], end-first
	for _, s := range n.steps {
		start := n.startTimer()
		for task := range s.tasks(w.images) {
			w.do(s.run, task)
		}
		n.stopTimer(s, start, n.Threads())
	}
}

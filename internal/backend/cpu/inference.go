package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// Inference is a plan that only predicts. It is for one goroutine at a time and needs no closing.
type Inference struct {
	*plan
	// With enough images each thread takes slices of the batch through the whole network by itself.
	// It waits for nobody, and its tensors stay in its cache.
	slice    int // images; 0 when the threads share each step instead
	slices   int // in this run
	runSlice func(w *worker, slice int)
}

// newInference plans g. It copies the weights. A plan too big for memory is refused, with a batch that fits.
func newInference(g *graph.Graph, o Options) (*Inference, error) {
	const worthSharing = 1e6 // products: fewer take less time than handing them to another core
	if o.Threads == 0 && loadOf(g).products*float64(o.Batch) < worthSharing {
		o.Threads = 1
	}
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
	n.runSlice = n.takeThrough
	if n.slice == 0 {
		n.shared.arena = allocate(size)
		return n, nil
	}
	for _, m := range n.team.members {
		m.frame = &frame{arena: allocate(size), outputs: make([][]float32, len(n.signature.Outputs))}
	}
	return n, nil
}

// load is a rough count of what a graph's convolutions and dense layers do for one image.
type load struct {
	products float64
	weights  int // values read, as the plan will lay them out
	results  int // values written
}

func loadOf(g *graph.Graph) (l load) {
	for _, n := range g.Nodes {
		var weights, read int
		switch op := n.Op.(type) {
		case graph.Dense:
			weights, read = len(op.Weight.Data), len(op.Weight.Data)
		case graph.Conv:
			weights, read = len(op.Weight.Data), len(op.Weight.Data)
			if op.Input != (graph.Range{}) {
				read /= kernel.Int8.Terms()
			} else if op.Kernel[0] > 1 && op.Stride[0] == 1 && op.Groups <= 1 {
				read *= 4 // Winograd's are about so much larger
			}
		default:
			continue
		}
		l = load{l.products + float64(weights)*float64(n.Shape.H*n.Shape.W), l.weights + read, l.results + n.Shape.Size()}
	}
	return l
}

// sliceSize is as few images as write about as much as the weights take to read. It is 0 if the
// threads should share each step, since whole images would leave some of them idle.
func sliceSize(g *graph.Graph, o Options) int {
	custom := func(n graph.Node) bool { return n.Op.Traits().Has(graph.Opaque) }
	if o.Batch < max(o.Threads, 2) || slices.ContainsFunc(g.Nodes[1:], custom) {
		return 0
	}
	l, most := loadOf(g), ceilDiv(o.Batch, o.Threads)
	const worthBarriers = 1e8 // products in an image
	if uneven := 10*o.Batch < 9*most*o.Threads; uneven && l.products > worthBarriers {
		return 0
	}
	return ceilDiv(most, ceilDiv(most, l.weights/(l.results+1)+1))
}

// Run implements [backend.Inference].
func (n *Inference) Run(x []float32, outputs ...[]float32) error {
	if err := n.bind(x, outputs); err != nil {
		return err
	}
	if n.slice == 0 {
		return n.run(n.steps)
	}
	n.slices = min(roundUp(ceilDiv(n.shared.images, n.slice), n.Threads()), n.shared.images)
	n.team.each(n.slices, n.runSlice)
	n.team.levelScratch()
	return nil
}

func (n *Inference) takeThrough(w *worker, slice int) {
	first, end := share(n.shared.images, n.slices, slice)
	w.input, w.images = n.shared.input[first*n.signature.Input.Size():], end-first
	for i, shape := range n.signature.Outputs {
		w.outputs[i] = n.shared.outputs[i][first*shape.Size():]
	}
	for _, s := range n.steps {
		start := n.startTimer()
		for task := range s.tasks(w.images) {
			w.do(s.run, task)
		}
		n.stopTimer(s, start, n.Threads())
	}
}

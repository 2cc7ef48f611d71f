// Inference, with batch parallelism where there are enough images: each thread takes slices [n,H,W,C] of
// the batch through the whole network. It waits for nobody, and its tensors stay in its cache.

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

type inference struct {
	*runner
	slice    int // images; 0 when the threads share each step instead
	slices   int // in this run
	runSlice func(w *plan.Worker, slice int)
}

func newInference(g *graph.Graph, t plan.Target) (*inference, error) { return planInference(g, t, nil) }

func planInference(g *graph.Graph, t plan.Target, c *calibration) (*inference, error) {
	const worthSharing = 1e6 // products: fewer take less time than handing them to another core
	if t.Threads == 0 && loadOf(g).products*float64(t.Batch) < worthSharing {
		t.Threads = 1
	}
	t, err := withDefaults(t)
	if err != nil {
		return nil, err
	}
	n, arenas := &inference{runner: newRunner(g, t), slice: sliceSize(g, t)}, 1
	if n.slice > 0 {
		t.Batch, t.Threads, arenas = n.slice, 1, t.Threads
	}
	e := newEmitter(n.runner, t)
	e.calibration = c
	size, err := compile(g, e, arenas)
	if err != nil {
		return nil, err
	}
	if n.slice == 0 {
		n.frame.Arena = plan.Allocate(size)
		return n, nil
	}
	n.runSlice = n.runSteps // bound once, since that allocates
	for _, w := range n.team.Workers {
		w.Frame = &plan.Frame{Arena: plan.Allocate(size), Outputs: make([][]float32, len(n.signature.Outputs))}
	}
	return n, nil
}

// load is a rough count of what a graph's products with weights do for one image.
type load struct {
	products float64
	weights  int // values read, as the plan will lay them out
	results  int // values written
}

func loadOf(g *graph.Graph) (l load) {
	for _, n := range g.Nodes[1:] {
		if !n.Op.Traits().Has(graph.Projects) {
			continue
		}
		weights := len(n.Op.Params()[0].Data)
		read := weights
		if op, is := n.Op.(graph.Conv); is && op.Input != (graph.Range{}) {
			read /= kernel.Int8.Terms()
		} else if is && op.Kernel[0] > 1 && op.Stride[0] == 1 && op.Groups <= 1 {
			read *= 4 // Winograd's are about so much larger
		}
		l = load{l.products + float64(weights)*float64(n.Shape.H*n.Shape.W), l.weights + read, l.results + n.Shape.Size()}
	}
	return l
}

// sliceSize is as few images as write about as much as the weights take to read. It is 0 if the
// threads should share each step, since whole images would leave some of them idle.
func sliceSize(g *graph.Graph, t plan.Target) int {
	opaque := func(n graph.Node) bool { return n.Op.Traits().Has(graph.Opaque) }
	if t.Batch < max(t.Threads, 2) || slices.ContainsFunc(g.Nodes[1:], opaque) {
		return 0
	}
	l, most := loadOf(g), ints.CeilDiv(t.Batch, t.Threads)
	const worthBarriers = 1e8 // products in an image
	if uneven := 10*t.Batch < 9*most*t.Threads; uneven && l.products > worthBarriers {
		return 0
	}
	return ints.CeilDiv(most, ints.CeilDiv(most, l.weights/(l.results+1)+1))
}

// Run implements [backend.Inference].
func (n *inference) Run(x []float32, outputs ...[]float32) error {
	if err := n.bind(x, outputs); err != nil {
		return err
	}
	if n.slice == 0 {
		return n.run(n.steps)
	}
	n.slices = min(ints.RoundUp(ints.CeilDiv(n.frame.Images, n.slice), n.Threads()), n.frame.Images)
	n.team.Each(n.slices, n.runSlice)
	n.team.LevelScratch()
	return nil
}

// runSteps takes one slice through every step.
func (n *inference) runSteps(w *plan.Worker, slice int) {
	first, end := ints.Share(n.frame.Images, n.slices, slice)
	w.Input, w.Images = n.frame.Input[first*n.signature.Input.Size():], end-first
	for i, shape := range n.signature.Outputs {
		w.Outputs[i] = n.frame.Outputs[i][first*shape.Size():]
	}
	for _, s := range n.steps {
		start := n.startTimer()
		for task := range s.Tasks(w.Images) {
			w.Do(s.Run, task)
		}
		n.stopTimer(s, start, n.Threads())
	}
}

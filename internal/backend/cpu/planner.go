package cpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// value is a tensor of the graph as the planner sees it.
type value struct {
	source
	shape    graph.Shape // of what source holds: a Flatten that costs nothing leaves it as it was
	name     string
	learns   bool            // some parameter below it does, so it needs a gradient
	gradient source          // the sum of what its users have passed back so far
	back     func(dy source) // plans the backward pass of the operation that made it
	moments  *moments        // its statistics, if they were gathered as it was made
}

// planner turns a graph into steps.
type planner struct {
	*plan
	training       *Training // nil for inference
	batch, threads int       // that each step is planned for

	graph *graph.Graph
	graph.Uses
	values []*value // nil until planned
	tape   []*value // in the order in which they were made

	at          graph.Value // the node in hand, or the last that has been fused with it
	name, pass  string
	fixedValues int // memory outside the arena
	err         error
}

func newPlanner(p *plan, t *Training) *planner {
	return &planner{plan: p, training: t, batch: p.Batch, threads: p.Threads()}
}

// forward plans the forward pass, and gives the first output.
func (p *planner) forward(g *graph.Graph) *value {
	p.graph, p.Uses = g, g.Uses(p.training != nil)
	p.pass, p.values = "forward", make([]*value, len(g.Nodes))
	p.values[graph.Input] = &value{source: input(p.signature.Input), shape: p.signature.Input, learns: p.Learns[graph.Input]}
	for v, n := range g.Nodes {
		if p.values[v] != nil || !p.Needed(graph.Value(v)) {
			continue
		}
		in := make([]*value, len(n.In))
		for i, from := range n.In {
			in[i] = p.values[from]
		}
		p.at, p.name = graph.Value(v), n.Name
		out := p.operation(n, in)
		if out != in[0] {
			out.name, out.learns, p.tape = n.Name, p.Learns[p.at], append(p.tape, out)
		}
		for fused := graph.Value(v); fused != p.at; fused = p.Users[fused][0] {
			p.values[fused] = out
		}
		p.values[p.at] = out
	}
	for i, output := range g.Outputs() {
		p.name = output.Name
		p.export(p.values[output.Value].source, p.values[output.Value].shape, func(w *worker) []float32 { return w.outputs[i] })
	}
	return p.values[g.Outputs()[0].Value]
}

// operation plans one node, and with it any that it can fuse.
func (p *planner) operation(n graph.Node, in []*value) *value {
	x := in[0]
	switch op := n.Op.(type) {
	case graph.Conv:
		return p.conv(op, x, n.Shape)
	case graph.Dense:
		whole := graph.Window{Kernel: [2]int{x.shape.H, x.shape.W}}
		return p.conv(graph.Conv{Window: whole, Weight: op.Weight, Bias: op.Bias, Input: op.Input}, x, n.Shape)
	case graph.BatchNorm:
		return p.batchNorm(op, x)
	case graph.Activation:
		return p.activation(op, x)
	case graph.MaxPool:
		return p.pool(&pool{Window: op.Window, largest: true}, x, n.Shape)
	case graph.AvgPool:
		return p.pool(&pool{Window: op.Window, countPadding: op.CountPadding}, x, n.Shape)
	case graph.GlobalAvgPool:
		return p.globalPool(x)
	case graph.Flatten:
		return p.flatten(x)
	case graph.Dropout:
		return p.dropout(op, x)
	case graph.Add:
		return p.sum(x, in[1])
	case graph.Multiply:
		return p.multiply(x, in[1])
	case graph.Concat:
		return p.concat(in, n.Shape)
	case graph.Custom:
		return p.custom(op, x)
	}
	p.fail(fmt.Errorf("%T is not an operation of the engine", n.Op))
	return &value{source: p.newTensor(n.Shape), shape: n.Shape}
}

// following is the operation that alone uses the node in hand, or nil.
func (p *planner) following() (graph.Value, graph.Op) {
	if user, sole := p.SoleUser(p.at); sole {
		return user, p.graph.Nodes[user].Op
	}
	return 0, nil
}

func (p *planner) backward(out *value) {
	p.pass, p.name = "backward", "output"
	if out.learns {
		out.gradient = p.importGradient(out.shape)
	}
	for _, v := range slices.Backward(p.tape) {
		if v.gradient != nil {
			p.name = v.name
			v.back(v.gradient)
		}
	}
	if x, training := p.values[graph.Input], p.training; x.gradient != nil {
		p.name = "input"
		p.export(x.gradient, x.shape, func(*worker) []float32 { return training.inputGradient })
	}
}

// receive adds to the value's gradient, if it needs one. Only then is plan called.
func (v *value) receive(plan func() source) {
	switch {
	case !v.learns:
	case v.gradient == nil:
		v.gradient = plan()
	default:
		v.gradient = sumOf(v.gradient, plan())
	}
}

// add appends a step that reads or writes the given sources.
func (p *planner) add(s *step, touches ...source) {
	for _, source := range touches {
		if d, is := source.(deferred); is {
			s.algorithm, s.products = d.algorithm()+" into "+s.algorithm, s.products+d.products()
		}
		s.uses = source.buffers(s.uses)
	}
	s.name, s.pass, p.steps = p.name, p.pass, append(p.steps, s)
}

// serial appends a step of one task.
func (p *planner) serial(algorithm string, run func(*worker), touches ...source) {
	p.add(&step{algorithm: algorithm, tasks: exactly(1), run: func(w *worker, _ int) { run(w) }}, touches...)
}

func (p *planner) fail(err error) {
	if p.err == nil {
		p.err = fmt.Errorf("%s: %w", p.name, err)
	}
}

// finish places the buffers and gives the size of an arena.
func (p *planner) finish(arenas int) (int, error) {
	size := place(p.steps)
	kept := min(mostBesideTensors(p.steps), size)
	return size, errors.Join(p.err, checkMemory(p.Batch, arenas*(size-kept)+p.Batch*p.signature.Outputs[0].Size(), p.fixedValues+arenas*kept))
}

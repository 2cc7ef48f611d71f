// Code generation, the third pass: each layer's forward steps in order, and then, by reverse-mode
// differentiation, its backward steps in reverse.

package cpu

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

// value is a layer's result. An operation sets Lazy and back, and the emitter the rest.
type value struct {
	plan.Lazy
	back    func(dy plan.Lazy) // emits the backward pass, which calls addGradient on each input
	moments *plan.Moments      // its statistics, if they were gathered as it was made

	shape    graph.Shape
	learns   bool         // it needs a gradient
	gradient plan.Lazy    // the sum of what its users have passed back so far
	params   []*parameter // of its layer, that learn
}

// addGradient adds to the value's gradient, if it needs one. Only then is emit called.
func (v *value) addGradient(emit func() plan.Lazy) {
	switch {
	case !v.learns:
	case v.gradient == nil:
		v.gradient = emit()
	default:
		v.gradient = plan.Sum(v.gradient, emit())
	}
}

// operations holds the function that emits each type of operation.
var operations = map[reflect.Type]func(e *emitter, l *layer, in []*value) *value{}

// register adds one. It appends the forward steps, if any, and returns the result.
func register[Op graph.Op](emit func(e *emitter, l *layer, op Op, in []*value) *value) {
	operations[reflect.TypeFor[Op]()] = func(e *emitter, l *layer, in []*value) *value { return emit(e, l, l.op.(Op), in) }
}

// emitter is what an operation has at hand.
type emitter struct {
	*plan.Builder
	runner      *runner
	training    *training    // nil in inference
	calibration *calibration // nil unless ranges are wanted
	values      map[graph.Value]*value
	learning    []*parameter // in the graph's order
}

// newEmitter is for steps that are cut for t, which may be one thread's part of what the runner has.
func newEmitter(r *runner, t plan.Target) *emitter {
	return &emitter{Builder: &plan.Builder{Target: t, Team: r.team}, runner: r}
}

func (e *emitter) forward(n *network) {
	input := n.Shape(graph.Input)
	e.Pass, e.values = "forward", map[graph.Value]*value{graph.Input: {Lazy: plan.Input(input), shape: input, learns: n.Learns[graph.Input]}}
	for _, l := range n.layers {
		if e.layer(l); e.Err != nil {
			return
		}
	}
	for i, output := range n.Outputs() {
		out := e.values[n.holder[output.Value]]
		e.Name = output.Name
		e.Export(out.Lazy, out.shape, func(w *plan.Worker) []float32 { return w.Outputs[i] })
	}
}

func (e *emitter) layer(l *layer) {
	e.Name = l.name
	emit, known := operations[reflect.TypeOf(l.op)]
	if !known {
		e.Fail(fmt.Errorf("the CPU back end lacks the operation %T; a file of that back end must register it", l.op))
		return
	}
	var in []*value
	for _, v := range slices.Concat(l.in, l.residual) {
		in = append(in, e.values[v])
	}
	before := len(e.learning)
	if out := emit(e, l, in); e.Err == nil {
		out.shape, out.learns, out.params = l.shape, l.learns, e.learning[before:]
		e.values[l.last] = out
	}
}

func (e *emitter) backward(n *network) {
	t, first := e.training, len(e.Steps)
	e.Pass, e.Name = "backward", "output"
	out := e.values[n.holder[n.Outputs()[0].Value]]
	out.addGradient(func() plan.Lazy { return e.Import(out.shape, func() []float32 { return t.outputGradient }) })
	for _, l := range slices.Backward(n.layers) {
		if v := e.values[l.last]; v.gradient != nil {
			e.Name = l.name
			v.back(v.gradient)
			for _, p := range v.params {
				t.readyHooks = append(t.readyHooks, readyHook{p.gradient(), len(e.Steps) - first})
			}
		}
	}
	if x := e.values[graph.Input]; x.gradient != nil {
		e.Name = "input"
		e.Export(x.gradient, x.shape, func(*plan.Worker) []float32 { return t.inputGradient })
	}
	t.learning, t.forward, t.backward = e.learning, e.Steps[:first], e.Steps[first:]
}

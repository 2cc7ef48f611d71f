package custom

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// fewestImages is the smallest batch that Gorgonia is given. It drops axes of size 1 in many
// operations, so a single image is run twice over, and its copy counts for nothing.
const fewestImages = 2

// keptPrograms bounds the memory of a server, whose batches come in every size.
const keptPrograms = 8

// formula is an expression, written into a graph for one batch size.
type formula struct {
	batches []*gorgonia.Node // inputs with a row for each image; the first has a gradient
	weights []*gorgonia.Node
	result  *gorgonia.Node // has a row for each image
}

// job is one run of a formula. With dResult, the gradients are computed too.
type job struct {
	images           int
	batches, weights [][]float32
	dResult          []float32

	result, dFirst []float32 // filled unless nil
	dWeights       [][]float32
}

// runner runs a formula on batches of any size. Gorgonia's graphs have fixed shapes, so it keeps
// a program for each.
type runner struct {
	write    func(graph *gorgonia.ExprGraph, images int) (formula, error)
	programs map[programKey]*program
}

type programKey struct {
	images    int
	gradients bool
}

type program struct {
	formula
	machine gorgonia.VM
	dResult *gorgonia.Node
	// outputs receives the result, then the gradients of the first batch and of the weights.
	outputs []gorgonia.Value
}

func newInput(graph *gorgonia.ExprGraph, name string, dims []int) *gorgonia.Node {
	if len(dims) == 0 {
		return gorgonia.NewScalar(graph, tensor.Float32, gorgonia.WithName(name))
	}
	return gorgonia.NewTensor(graph, tensor.Float32, len(dims), gorgonia.WithShape(dims...), gorgonia.WithName(name))
}

// recoverTo turns a panic into an error. Gorgonia reports many faults in an expression that way.
func recoverTo(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("its expression failed: %v", cause)
	}
}

func (r *runner) program(key programKey) (*program, error) {
	if p := r.programs[key]; p != nil {
		return p, nil
	}
	graph := gorgonia.NewGraph()
	f, err := r.write(graph, key.images)
	if err != nil {
		return nil, err
	}
	p, wanted := &program{formula: f}, []*gorgonia.Node{f.result}
	if key.gradients {
		// The gradient of sum(result*dResult) is the backward pass.
		p.dResult = newInput(graph, "gradient of the result", f.result.Shape())
		total := gorgonia.Must(gorgonia.Sum(gorgonia.Must(gorgonia.HadamardProd(f.result, p.dResult))))
		gradients, err := gorgonia.Grad(total, slices.Concat(f.batches[:1], f.weights)...)
		if err != nil {
			return nil, fmt.Errorf("its expression cannot be differentiated: %w", err)
		}
		wanted = append(wanted, gradients...)
	}
	p.outputs = make([]gorgonia.Value, len(wanted))
	for i, node := range wanted {
		gorgonia.Read(node, &p.outputs[i])
	}
	p.machine = gorgonia.NewTapeMachine(graph)
	if r.programs == nil || len(r.programs) == keptPrograms {
		r.programs = map[programKey]*program{}
	}
	r.programs[key] = p
	return p, nil
}

func (r *runner) run(j job) (err error) {
	defer recoverTo(&err)
	p, err := r.program(programKey{max(j.images, fewestImages), j.dResult != nil})
	if err != nil {
		return err
	}
	// Everything is copied, since Gorgonia may compute in place.
	copies := max(fewestImages/j.images, 1)
	for i, node := range p.batches {
		bind(node, slices.Repeat(j.batches[i], copies))
	}
	for i, node := range p.weights {
		bind(node, slices.Clone(j.weights[i]))
	}
	if j.dResult != nil {
		bind(p.dResult, slices.Concat(j.dResult, make([]float32, (copies-1)*len(j.dResult))))
	}
	defer p.machine.Reset()
	if err := p.machine.RunAll(); err != nil {
		return err
	}
	for i, to := range slices.Concat([][]float32{j.result, j.dFirst}, j.dWeights)[:len(p.outputs)] {
		copy(to, valuesOf(p.outputs[i]))
	}
	return nil
}

// bind gives an input its values. It panics if they do not fit its shape.
func bind(node *gorgonia.Node, values []float32) {
	var value any = values[0]
	if !node.IsScalar() {
		value = tensor.New(tensor.WithShape(node.Shape()...), tensor.WithBacking(values))
	}
	if err := gorgonia.Let(node, value); err != nil {
		panic(err)
	}
}

func valuesOf(value gorgonia.Value) []float32 {
	if view, ok := value.(tensor.View); ok && view.IsMaterializable() {
		value = view.Materialize()
	}
	if one, ok := value.Data().(float32); ok {
		return []float32{one}
	}
	return value.Data().([]float32)
}

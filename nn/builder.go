package nn

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
)

// builder flattens layers into steps. It keeps the first error, and adds nothing after it.
type builder struct {
	graph   *graph.Graph
	steps   []Step
	weights weights
	drawing bool // the weights are new
	classes int
	names   map[string]bool // of steps
	counts  map[string]int  // of unnamed steps, by prefix and kind
	err     error
}

// inferrer is an operation with settings that may be left to the layers before it. The step keeps
// what was inferred, so that it holds for images of another size too.
type inferrer interface {
	inferred(in graph.Shape, before *builder) (Op, error)
}

// place says what a layer is called: the names of the blocks around it, and its own if it has one.
type place struct{ prefix, name string }

// inside is the place of the layers in a block.
func (p place) inside() place {
	if p.name == "" {
		return p
	}
	return place{prefix: p.prefix + p.name + "."}
}

func (b *builder) add(layer Layer, at place, in graph.Value) graph.Value {
	if b.err != nil {
		return in
	}
	switch layer := layer.(type) {
	case Op:
		return b.addOp(layer, at, in)
	case block:
		return layer(b, at, in)
	case Nodes:
		return b.addNodes(layer, at.inside(), in)
	case Architecture:
		return b.add(layer.Network, at, in)
	}
	b.fail(nil, at, fmt.Errorf("%T is not a layer of package nn", layer))
	return in
}

func (b *builder) addOp(op Op, at place, in ...graph.Value) graph.Value {
	if b.err == nil {
		b.fail(op, at, b.tryOp(op, at, in))
	}
	return b.graph.Last()
}

func (b *builder) tryOp(op Op, at place, in []graph.Value) error {
	switch {
	case op == nil || len(in) == 0:
		return errors.New("it is empty")
	case len(b.steps) == limit.Layers:
		return fmt.Errorf("the network is over the limit of %d layers", limit.Layers)
	}
	if at.name == "" {
		at.name = b.number(at.prefix, op.Kind())
	}
	if sized, ok := op.(projection); ok && sized.outputs() == Classes {
		op = sized.withOutputs(b.classes)
	}
	if open, ok := op.(inferrer); ok {
		var err error
		if op, err = open.inferred(b.graph.Shape(in[0]), b); err != nil {
			return err
		}
	}
	if err := checkWhitening(op, len(b.steps) == 0); err != nil {
		return err
	}
	step := Step{Node: Node{Name: at.prefix + at.name, Op: op}, in: in}
	if len(step.Name) > limit.NameBytes {
		return fmt.Errorf("its name is over the limit of %d bytes", limit.NameBytes)
	}
	if b.names[step.Name] {
		return errors.New("its name is taken; give it, or a block around it, another")
	}
	for _, value := range in {
		step.Inputs = append(step.Inputs, b.nameOf(value))
	}

	b.weights.layer, b.weights.taken = step.Name, nil
	lowered, err := op.lower(&b.weights, b.graph.Shape(in[0]))
	if err = errors.Join(err, b.weights.err); err != nil {
		return err
	}
	out, err := b.graph.Add(step.Name, lowered, in...)
	if err != nil {
		return err
	}
	step.Output, step.params, step.lowered = Shape(b.graph.Shape(out)), b.weights.taken, lowered
	b.steps, b.names[step.Name] = append(b.steps, step), true
	return nil
}

// fail keeps err, if it is the first, as a fault of the next layer.
func (b *builder) fail(op Op, at place, err error) {
	if b.err != nil || err == nil {
		return
	}
	var what []string
	if op != nil {
		what = append(what, op.Kind())
	}
	if at.name != "" {
		what = append(what, fmt.Sprintf("%.80q", at.prefix+at.name))
	} else if at.prefix != "" {
		what = append(what, fmt.Sprintf("in %.80q", strings.TrimSuffix(at.prefix, ".")))
	}
	b.err = fmt.Errorf("layer %d (%s): %w", len(b.steps)+1, strings.Join(what, " "), err)
}

// finish makes sure that there are steps, and that each leads to the output.
func (b *builder) finish() error {
	if b.err != nil {
		return b.err
	}
	if len(b.steps) == 0 {
		return errors.New("the network has no layers")
	}
	read := make([]bool, len(b.steps)+1)
	for _, step := range b.steps {
		for _, value := range step.in {
			read[value] = true
		}
	}
	if i := slices.Index(read[1:len(b.steps)], false); i >= 0 {
		return fmt.Errorf("layer %d (%s %q): nothing reads its result", i+1, b.steps[i].Op.Kind(), b.steps[i].Name)
	}
	return nil
}

func (b *builder) nameOf(value graph.Value) string {
	if value == graph.Input {
		return Input
	}
	return b.steps[value-1].Name
}

// number gives the first free name of kind1, kind2 and so on.
func (b *builder) number(prefix, kind string) string {
	if strings.TrimRight(kind, "0123456789") != kind {
		kind += "_" // relu6_1
	}
	for {
		b.counts[prefix+kind]++
		if name := kind + strconv.Itoa(b.counts[prefix+kind]); !b.names[prefix+name] {
			return name
		}
	}
}

// unique gives name the first time that it is asked for under a prefix, then name2, name3 and so on.
func (b *builder) unique(prefix, name string) string {
	if b.counts[prefix+name]++; b.counts[prefix+name] > 1 {
		return name + strconv.Itoa(b.counts[prefix+name])
	}
	return name
}

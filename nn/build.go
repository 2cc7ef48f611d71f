package nn

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
)

// Step is a node of a built network.
type Step struct {
	Node                    // with its name and inputs filled in
	Output  Shape           // of one image
	Params  []*engine.Param // the model's own, not copies
	Lowered engine.Op       // the operation with its padding worked out and its Params in place

	in []engine.Value // step i gives value i+1
}

// A BuildOption says where a new model's weights come from.
type BuildOption func(*buildConfig)

type buildConfig struct {
	seed    uint64
	init    Init
	weights map[string]*tensor.Dense
}

// Seed picks the random weights. The default is 0.
func Seed(seed uint64) BuildOption { return func(c *buildConfig) { c.seed = seed } }

// Initialise draws every layer's weights in the given way, whatever the layer says. "" changes nothing.
func Initialise(init Init) BuildOption { return func(c *buildConfig) { c.init = init } }

// WithWeights uses the given float32 tensors, without copying them, and draws none. They must be
// exactly those that the network needs, by name and shape.
func WithWeights(weights map[string]*tensor.Dense) BuildOption {
	return func(c *buildConfig) { c.weights = weights }
}

// Build makes a model of a network, for the images that pre gives. The network must end in one
// value for each label; with no labels, its outputs are named "0", "1" and so on.
func Build(network Layer, pre data.Preprocess, labels []string, options ...BuildOption) (*Model, error) {
	var config buildConfig
	for _, option := range options {
		option(&config)
	}
	if config.weights == nil {
		return build(network, pre, labels, &builder{drawing: true, weights: weights{source: drawn(config.seed), init: config.init}})
	}
	tensors := make(map[string]safetensors.Tensor, len(config.weights))
	for name, weight := range config.weights {
		values, err := dense.Values(weight)
		if err != nil {
			return nil, fmt.Errorf("weight %q: %w", name, err)
		}
		tensors[name] = safetensors.Tensor{Dims: weight.Shape(), Data: values}
	}
	return assemble(network, pre, labels, tensors)
}

// assemble is Build for weights that exist.
func assemble(network Layer, pre data.Preprocess, labels []string, tensors map[string]safetensors.Tensor) (*Model, error) {
	model, err := build(network, pre, labels, &builder{weights: weights{source: stored(tensors)}})
	if err != nil {
		return nil, err
	}
	used := model.tensors()
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		if _, found := used[name]; !found {
			return nil, fmt.Errorf("the weights have %q, which no layer uses", name)
		}
	}
	return model, model.checkFinite()
}

func build(network Layer, pre data.Preprocess, labels []string, b *builder) (*Model, error) {
	err := pre.Validate()
	if err != nil {
		return nil, err
	}
	if b.graph, err = engine.NewGraph(inputShape(pre)); err != nil {
		return nil, err
	}
	b.classes, b.names, b.counts = len(labels), map[string]bool{Input: true}, map[string]int{}
	b.add(network, place{}, engine.Input)
	if err := b.finish(); err != nil {
		return nil, err
	}
	if out := b.steps[len(b.steps)-1].Output; labels == nil && out.C <= limit.Labels {
		for i := range out.C {
			labels = append(labels, strconv.Itoa(i))
		}
	}
	model := &Model{Labels: slices.Clone(labels), Preprocess: pre, input: inputShape(pre), steps: b.steps}
	return model, model.check()
}

func inputShape(pre data.Preprocess) Shape {
	return Shape{H: pre.Height, W: pre.Width, C: pre.Channels}
}

// OutputShape is the shape that an operation makes of the given inputs.
func OutputShape(op Op, in ...Shape) (Shape, error) {
	if op == nil || len(in) == 0 {
		return Shape{}, errors.New("an operation and at least one input are needed")
	}
	w := weights{source: func(_ string, _ []int, size int, _ filler) ([]float32, error) { return make([]float32, size), nil }}
	lowered, err := op.lower(&w, in[0])
	if err = errors.Join(err, w.err); err != nil {
		return Shape{}, err
	}
	return lowered.OutputShape(in...)
}

// builder flattens layers into steps. It keeps the first error, and adds nothing after it.
type builder struct {
	graph   *engine.Graph
	steps   []Step
	weights weights
	drawing bool // the weights are new
	classes int
	names   map[string]bool // of steps
	counts  map[string]int  // of unnamed steps, by prefix and kind
	err     error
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

func (b *builder) add(layer Layer, at place, in engine.Value) engine.Value {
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

func (b *builder) addOp(op Op, at place, in ...engine.Value) engine.Value {
	if b.err == nil {
		b.fail(op, at, b.tryOp(op, at, in))
	}
	return b.graph.Output()
}

func (b *builder) tryOp(op Op, at place, in []engine.Value) error {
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
	step.Output, step.Params, step.Lowered = b.graph.Shape(out), b.weights.taken, lowered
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

func (b *builder) nameOf(value engine.Value) string {
	if value == engine.Input {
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

package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
)

// layer is one of the graph's operations. Its place in a list of layers is the value that it makes.
type layer struct {
	name string
	op   graph.Op // nil for the input
	in   []graph.Value
}

// converter runs through an ONNX graph once, computing its constants and turning the rest into layers.
type converter struct {
	loader
	opset int

	values  map[string]value
	readers map[string]int // how many times each tensor's values are read
	spent   int            // values made so far, apart from those loaded

	network      *graph.Graph // only checks layers and knows their shapes; it does not see later changes to them
	layers       []layer
	inputScaling *affine // what the graph does to the image first, or nil
}

// newConverter loads the model's constants.
func newConverter(model *modelProto, folder string) (*converter, error) {
	c := &converter{loader: loader{folder: folder}, opset: model.opset(), values: map[string]value{}, readers: map[string]int{}}
	for _, tensor := range model.Graph.Initializers {
		k, err := c.load(tensor)
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", tensor.Name, err)
		}
		c.values[tensor.Name] = k
	}
	return c, nil
}

// spend allows for making a tensor. It keeps a small file from asking for a lot of memory or time.
func (c *converter) spend(dims []int) error {
	const copiesOfWeights = 4
	if c.spent += product(dims); len(dims) > limit.ONNXRank || c.spent > limit.ONNXFoldedValues+copiesOfWeights*c.loaded {
		return fmt.Errorf("it is over the limit of %d axes, or of %d values computed from constants", limit.ONNXRank, limit.ONNXFoldedValues)
	}
	return nil
}

// run converts a graph whose input is the given symbolic tensor, and returns its first output.
func (c *converter) run(g *graphProto, input string, image symbolic) (value, error) {
	var err error
	if c.network, err = graph.New(image.size); err != nil {
		return nil, err
	}
	c.layers = []layer{{name: "input"}}
	output := g.Outputs[0].Name
	c.readers[output]++
	for _, node := range g.Nodes {
		for _, name := range node.Inputs {
			if node.Operator != "Shape" {
				c.readers[name]++
			}
		}
	}
	if err := c.define(input, image); err != nil {
		return nil, err
	}
	for i, node := range g.Nodes {
		if err := c.convert(node); err != nil {
			return nil, fmt.Errorf("node %s (%s): %w", cmp.Or(node.Name, fmt.Sprint(i+1)), node.Operator, err)
		}
	}
	if c.values[output] == nil {
		return nil, fmt.Errorf("its output, %q, is never computed", output)
	}
	return c.values[output], nil
}

var errExpanded = errors.New("it reads the result of Expand, which only Mul can, as a gate")

func (c *converter) convert(node *nodeProto) error {
	op, call := operators[node.Operator], &call{converter: c, node: node}
	if len(node.Inputs) < op.inputs || len(node.Outputs) == 0 {
		return errors.New("it lacks an input or an output")
	}
	if !op.several && slices.ContainsFunc(node.Outputs[1:], func(name string) bool { return name != "" && c.readers[name] > 0 }) {
		return errors.New("only its first output is supported")
	}
	if op.anyInput && !op.variadic && len(node.Inputs) > op.inputs {
		return errors.New("it has too many inputs")
	}
	handle := op.fold
	for i, name := range node.Inputs {
		in := c.values[name]
		if in == nil && (name != "" || i < op.inputs || op.anyInput) {
			return fmt.Errorf("its input %q does not come before it", name)
		}
		if err := op.accepts(node, i, in); err != nil {
			return err
		}
		if _, isConstant := in.(*constant); in != nil && !isConstant {
			handle = op.lower
		}
		call.in = append(call.in, in)
	}
	if call.makesTerm() {
		handle = lowerTerm
	} else if call.isStrided() {
		handle = lowerStrided
	}
	if part := call.transformerPart(); part != nil {
		handle = part
	}
	if handle == nil && op.fold == nil {
		return errors.New("it is supported only on the image, not on constants")
	} else if handle == nil {
		return errors.New("it is supported only on shapes and weights, not on the image")
	}
	result, err := handle(call)
	if err != nil {
		return err
	}
	results, several := result.(outputs)
	if !several {
		return c.define(node.Outputs[0], result)
	}
	for i, result := range results {
		if err := c.define(node.Outputs[i], result); err != nil {
			return err
		}
	}
	return nil
}

// accepts checks the kind of a node's input.
func (op operator) accepts(node *nodeProto, i int, in value) error {
	switch x := in.(type) {
	case expanded:
		if node.Operator != "Mul" {
			return errExpanded
		}
	case symbolic:
		if i > 0 && !op.anyInput {
			return fmt.Errorf("its input %q depends on the image, where a constant is needed", node.Inputs[i])
		}
		if x.final && !op.rearranges {
			return errors.New("it follows a softmax, which is supported only at the end")
		}
	}
	return nil
}

// define names a result. One that has several readers is settled now, so that they share the work.
func (c *converter) define(name string, result value) error {
	if c.values[name] != nil || name == "" {
		return fmt.Errorf("the name %q is empty or used twice", name)
	}
	if x, isSymbolic := result.(symbolic); isSymbolic {
		var err error
		if x.pending != nil {
			err = c.spend([]int{x.size.C})
		}
		if c.readers[name] > 1 && err == nil {
			x, err = c.settle(x)
			x.shared = true
		}
		if err != nil {
			return err
		}
		result = x
	}
	c.values[name] = result
	return nil
}

// apply settles the inputs and adds a layer for the node.
func (c *call) apply(op graph.Op, in ...symbolic) (symbolic, error) {
	for i := range in {
		var err error
		if in[i], err = c.settle(in[i]); err != nil {
			return in[0], err
		}
	}
	return c.add(c.layerName(), op, in...)
}

// layerName is the name that the network's author is likeliest to know.
func (c *call) layerName() string {
	if len(c.node.Inputs) > 1 && c.constant(1) != nil {
		if module, found := strings.CutSuffix(c.node.Inputs[1], ".weight"); found {
			return module
		}
	}
	return cmp.Or(c.node.Name, strings.ToLower(c.node.Operator))
}

// add appends a layer. Its result has the view of its first input, which the caller corrects if
// the layer changes the size.
func (c *converter) add(name string, op graph.Op, in ...symbolic) (symbolic, error) {
	added := layer{name: name, op: op}
	for _, x := range in {
		added.in = append(added.in, x.source)
	}
	source, err := c.network.Add(name, op, added.in...)
	if err != nil {
		return in[0], err
	}
	c.layers = append(c.layers, added)
	y := symbolic{source: source, size: c.network.Shape(source), order: in[0].order, dims: in[0].dims, before: in[0].before, final: in[0].final}
	if y.isVector() {
		y.order = channelsFirst
	}
	return y, c.spend([]int{y.size.C})
}

// leadingTo lists the input and the layers that a value needs, numbered afresh.
func (c *converter) leadingTo(output graph.Value) []layer {
	needed := map[graph.Value]bool{output: true}
	for v := output; v > graph.Input; v-- {
		for _, in := range c.layers[v].in {
			needed[in] = needed[in] || needed[v]
		}
	}
	var kept []layer
	renumbered := map[graph.Value]graph.Value{}
	for v := graph.Input; v <= output; v++ {
		if l := c.layers[v]; needed[v] {
			l.in = slices.Clone(l.in)
			for i, in := range l.in {
				l.in[i] = renumbered[in]
			}
			renumbered[v] = graph.Value(len(kept))
			kept = append(kept, l)
		}
	}
	return kept
}

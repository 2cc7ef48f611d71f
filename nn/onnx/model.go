package onnx

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
)

// classifier lists the layers that lead from the image to one logit for each class.
func (c *converter) classifier(output value) (_ []layer, endsInSigmoids bool, err error) {
	y, isSymbolic := output.(symbolic)
	if !isSymbolic {
		return nil, false, errors.New("its output does not come from a layer")
	}
	if y, err = c.settle(y); err != nil {
		return nil, false, err
	}
	if !y.isVector() || y.before != nil {
		return nil, false, fmt.Errorf("its output has shape %v for each image, where a classifier has one score for each class", y.dims[1:])
	}
	last := y.source
	if l := c.layers[last]; !y.final && l.op == graph.Op(graph.Sigmoid) { // Like a softmax, it comes after the logits.
		last, endsInSigmoids = l.in[0], y.size.C > 1
	}
	if head, isDense := c.layers[last].op.(graph.Dense); y.size.C == 1 && isDense {
		// sigmoid(z) is the second value of softmax([0, z]).
		c.layers[last].op = graph.Dense{Weight: afterZeros(head.Weight), Bias: afterZeros(head.Bias)}
	} else if y.size.C == 1 {
		return nil, false, errors.New("it has a single output, which must come from a dense layer")
	}
	return c.leadingTo(last), endsInSigmoids, nil
}

// afterZeros puts a row of zeros before a parameter's one row.
func afterZeros(p *graph.Param) *graph.Param {
	if p == nil {
		return nil
	}
	return &graph.Param{Dims: slices.Concat([]int{2}, p.Dims[1:]), Data: append(make([]float32, len(p.Data)), p.Data...)}
}

// build makes a model of layers, of which the first is the input.
func build(layers []layer, pre data.Preprocess, labels []string) (*nn.Model, error) {
	if len(layers) > limit.Layers {
		return nil, fmt.Errorf("it is over the limit of %d layers", limit.Layers)
	}
	var nodes nn.Nodes
	taken, nameOf, weights := nameSet{nn.Input: 1}, []string{nn.Input}, map[string]*tensor.Dense{}
	for _, l := range layers[1:] {
		m := mappings[reflect.TypeOf(l.op)]
		op := m.raise(l.op)
		node := nn.Node{Name: taken.claim(dotted(l.name, op.Kind())), Op: op}
		for _, in := range l.in {
			node.Inputs = append(node.Inputs, nameOf[in])
		}
		for i, p := range (graph.Node{Op: l.op}).State() {
			weights[node.Name+"."+m.weights[i]] = dense.Wrap(p.Dims, p.Data)
		}
		nodes, nameOf = append(nodes, node), append(nameOf, node.Name)
	}
	model, err := nn.Build(nodes, pre, nil, nn.WithWeights(weights))
	if err != nil {
		return nil, err
	}
	if model.Unlabelled = labels == nil; model.Unlabelled {
		return model, nil
	}
	if len(labels) != len(model.Labels) {
		return nil, fmt.Errorf("it has %d classes, but %d labels were given", len(model.Labels), len(labels))
	}
	model.Labels = labels // decode has copied them, and made them distinct
	return model, nil
}

// dotted turns a path such as "/layer1/relu/Relu" into a name with dots, so that its blocks can be frozen by name.
func dotted(name, otherwise string) string {
	name = strings.Trim(strings.ReplaceAll(name, "/", "."), ".")
	if name == "" || len(name) > limit.NameBytes/2 {
		return otherwise
	}
	return name
}

// nameSet counts how often each name has been asked for.
type nameSet map[string]int

// claim gives name, or name_2, name_3 and so on if it is taken.
func (s nameSet) claim(name string) string {
	if s[name]++; s[name] > 1 {
		return s.claim(fmt.Sprintf("%s_%d", name, s[name]))
	}
	return name
}

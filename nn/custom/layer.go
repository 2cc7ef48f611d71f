// Package custom makes layers and losses from Gorgonia expressions, and derives their gradients.
//
// They mix freely with the layers of package nn. Gorgonia runs them, on one thread and with
// allocations, so they suit the parts of a network that are cheap. A model file holds a custom
// layer's name and weights but not its code: it opens only in a program that registers that name.
package custom

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/cnn/cnn/nn"
)

// Expression writes a layer's result in terms of its input. Both are float32, and either
// [images, channels, height, width] or, for a vector, [images, values]. It is called once for each
// batch size, and must ask for the same weights each time. A panic, as from gorgonia.Must, becomes an error.
type Expression func(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error)

// Scope gives an [Expression] its weights and its settings.
type Scope struct {
	// Settings are those of the layer's nn.CustomOp, which may come from a model file.
	Settings json.RawMessage

	graph *gorgonia.ExprGraph
	specs []nn.WeightSpec
	nodes []*gorgonia.Node
}

// Weight declares a tensor that training learns and the model file keeps.
func (s *Scope) Weight(name string, init Init, dims ...int) *gorgonia.Node {
	spec := nn.WeightSpec{Name: name, Dims: slices.Clone(dims), Fill: func(values []float32, random *rand.Rand) {
		for i := range values {
			values[i] = init(random)
		}
	}}
	node := newInput(s.graph, "weight "+name, dims)
	s.specs, s.nodes = append(s.specs, spec), append(s.nodes, node)
	return node
}

// Init draws one first value of a weight.
type Init func(*rand.Rand) float32

// Constant starts every value the same.
func Constant(value float32) Init { return func(*rand.Rand) float32 { return value } }

// Normal draws from a normal distribution around zero.
func Normal(deviation float32) Init {
	return func(random *rand.Rand) float32 { return deviation * float32(random.NormFloat64()) }
}

// Register makes a layer known to this program under a name, and returns it for use in networks.
// Each use has weights of its own.
func Register(name string, expression Expression) nn.CustomOp {
	nn.Register(name, func(in nn.Shape, settings json.RawMessage) (nn.Definition, error) {
		return layer{expression, in, settings}.define()
	})
	return nn.CustomOp{Name: name}
}

// layer is an expression at one place in a network.
type layer struct {
	expression Expression
	in         nn.Shape
	settings   json.RawMessage
}

// define writes the expression once, to learn its shape and its weights.
func (l layer) define() (_ nn.Definition, err error) {
	defer recoverTo(&err)
	scope := l.newScope(gorgonia.NewGraph())
	f, err := l.write(scope, fewestImages)
	if err != nil {
		return nn.Definition{}, err
	}
	definition := nn.Definition{Weights: scope.specs, New: l.newFunction}
	switch dims := f.result.Shape(); {
	case len(dims) == 2 && dims[0] == fewestImages:
		definition.Output = nn.Shape{H: 1, W: 1, C: dims[1]}
	case len(dims) == 4 && dims[0] == fewestImages:
		definition.Output = nn.Shape{H: dims[2], W: dims[3], C: dims[1]}
	default:
		err = fmt.Errorf("for %d images its result has shape %v; it must be [images, values] or [images, channels, height, width]", fewestImages, dims)
	}
	return definition, err
}

func (l layer) newScope(graph *gorgonia.ExprGraph) *Scope {
	return &Scope{Settings: l.settings, graph: graph}
}

func (l layer) write(scope *Scope, images int) (formula, error) {
	dims := []int{images, l.in.C, l.in.H, l.in.W}
	if l.in.H*l.in.W == 1 {
		dims = dims[:2]
	}
	x := newInput(scope.graph, "x", dims)
	y, err := l.expression(scope, x)
	if err == nil && y == nil {
		err = errors.New("its expression gives no result")
	}
	for i, spec := range scope.specs {
		if slices.ContainsFunc(scope.specs[:i], func(other nn.WeightSpec) bool { return other.Name == spec.Name }) {
			err = fmt.Errorf("it has two weights named %q", spec.Name)
		}
	}
	return formula{batches: []*gorgonia.Node{x}, weights: scope.nodes, result: y}, err
}

func (l layer) newFunction() (nn.Function, error) {
	return &function{runner{write: func(graph *gorgonia.ExprGraph, images int) (formula, error) {
		return l.write(l.newScope(graph), images)
	}}}, nil
}

// function computes a layer for one plan.
type function struct{ runner }

func (f *function) Forward(images int, x []float32, weights [][]float32, y []float32) error {
	return f.run(job{images: images, batches: [][]float32{x}, weights: weights, result: y})
}

// Backward computes the forward pass again, so that nothing has to be kept between the two.
func (f *function) Backward(images int, x []float32, weights [][]float32, dy, dx []float32, dWeights [][]float32) error {
	return f.run(job{images: images, batches: [][]float32{x}, weights: weights, dResult: dy, dFirst: dx, dWeights: dWeights})
}

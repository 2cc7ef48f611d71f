package nn

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync"

	"github.com/cnn/cnn/internal/graph"
)

// CustomOp is a layer that the program has registered. A model stores only its name and settings.
// Package custom makes such layers from Gorgonia expressions.
type CustomOp struct {
	Name     string          `json:"name"`
	Settings json.RawMessage `json:"settings,omitempty"`
}

// Function computes a custom layer. Its tensors are [images, channels, height, width], and the
// weights and their gradients are in the order of [Definition.Weights].
type Function interface {
	// Forward fills y.
	Forward(images int, x []float32, weights [][]float32, y []float32) error
	// Backward overwrites dx and dWeights.
	Backward(images int, x []float32, weights [][]float32, dy, dx []float32, dWeights [][]float32) error
}

// Definition is what a custom layer is for one input shape.
type Definition struct {
	Output  Shape
	Weights []WeightSpec
	// New is called once for each plan, which uses the result from one goroutine at a time.
	New func() (Function, error)
}

// WeightSpec describes one tensor of a custom layer's weights.
type WeightSpec struct {
	Name string
	Dims []int
	// Fill sets the first values; nil leaves zeros.
	Fill func(values []float32, random *rand.Rand)
}

// A Definer gives a custom layer's definition. Its arguments may come from a model file.
type Definer func(in Shape, settings json.RawMessage) (Definition, error)

var registry sync.Map // name -> Definer

func init() { define(CustomOp{}, "name") }

// Register makes a custom layer known to this program, in place of any other of that name.
func Register(name string, definer Definer) { registry.Store(name, definer) }

// Kind implements [Layer].
func (CustomOp) Kind() string { return "custom" }

func (c CustomOp) String() string { return c.Name }

func (c CustomOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	definer, registered := registry.Load(c.Name)
	if !registered {
		return nil, fmt.Errorf("the custom layer %q is not registered in this program; use the model in one that registers it", c.Name)
	}
	definition, err := definer.(Definer)(Shape(in), c.Settings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.Name, err)
	}
	op := graph.Custom{Output: graph.Shape(definition.Output), New: func() (graph.Function, error) { return definition.New() }}
	for _, spec := range definition.Weights {
		op.Weights = append(op.Weights, w.take(spec.Name, spec.Fill, spec.Dims...))
	}
	return op, nil
}

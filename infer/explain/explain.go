// Package explain shows which parts of a picture speak for a class, with Grad-CAM (Selvaraju and
// others, 2017).
package explain

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// ErrNoMap is the error for a network, such as one of dense layers alone, that has no feature map.
var ErrNoMap = errors.New("a heat map needs a network with a convolution whose result is still a picture")

// Explainer makes heat maps for one model. It is for one goroutine at a time.
type Explainer struct {
	model *nn.Model
	layer graph.Node
	grid  graph.Shape       // the layer's map, with which its result ends
	below backend.Inference // up to and including the layer
	above backend.Training
}

// New makes an explainer that looks at the model's last feature map.
func New(model *nn.Model) (*Explainer, error) {
	g, err := graph.Of(model)
	if err != nil {
		return nil, err
	}
	features, found := lastFeatureMap(g)
	if !found {
		return nil, ErrNoMap
	}
	e := &Explainer{model: model, layer: g.Nodes[features], grid: mapOf(g, features)}
	above, err := g.InEvaluation().Between(features, g.Last())
	if err != nil {
		return nil, err
	}
	above.InputGradient = true
	if e.below, err = device.CPU.NewInference(g.WithOutputs(graph.Output{Name: "features", Value: features}), backend.Options{Batch: 1}); err != nil {
		return nil, err
	}
	e.above, err = device.CPU.NewTraining(above, backend.Options{Batch: 1})
	return e, err
}

// Layer names the layer that the maps are of.
func (e *Explainer) Layer() string { return e.layer.Name }

// Heat says how much each place in the network's input speaks for a class.
type Heat struct {
	Height, Width int
	Values        []float32 // [Height, Width], from 0 to 1; all 0 if no place does
}

// Heat maps an image file for the class with the given index among the model's labels.
func (e *Explainer) Heat(file []byte, class int) (Heat, error) {
	if class < 0 || class >= len(e.model.Labels) {
		return Heat{}, fmt.Errorf("there is no class %d; the model has %d", class, len(e.model.Labels))
	}
	input := make([]float32, e.model.Preprocess.Len())
	if err := e.model.Preprocess.FromBytes(input, file); err != nil {
		return Heat{}, err
	}
	features, gradient := make([]float32, e.layer.Shape.Size()), make([]float32, e.layer.Shape.Size())
	if err := e.below.Run(input, features); err != nil {
		return Heat{}, err
	}
	if err := e.above.Forward(features, 0, make([]float32, len(e.model.Labels))); err != nil {
		return Heat{}, err
	}
	// What is explained is the class's logit less the mean of all. Softmax ignores what they share,
	// so training leaves that arbitrary, and where it is negative it would blank the map.
	chosen := slices.Repeat([]float32{-1 / float32(len(e.model.Labels))}, len(e.model.Labels))
	if e.model.MultiLabel { // Each sigmoid reads its own logit alone.
		clear(chosen)
	}
	chosen[class]++
	if err := e.above.Backward(chosen, gradient); err != nil {
		return Heat{}, err
	}
	leading := len(features) - e.grid.Size() // a class token and registers have no place in the picture
	features, gradient = features[leading:], gradient[leading:]
	weights := make([]float32, e.grid.C) // each channel's gradient, summed over the map
	for i, value := range gradient {
		weights[i%len(weights)] += value
	}
	heat := Heat{Height: e.grid.H, Width: e.grid.W}
	for place := range slices.Chunk(features, len(weights)) {
		var sum float32
		for channel, value := range place {
			sum += weights[channel] * value
		}
		heat.Values = append(heat.Values, max(sum, 0))
	}
	if hottest := slices.Max(heat.Values); hottest > 0 {
		for i := range heat.Values {
			heat.Values[i] /= hottest
		}
	}
	return heat, nil
}

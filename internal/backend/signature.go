package backend

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// Signature is what a plan takes and gives.
type Signature struct {
	Batch   int // the most images in one call
	Input   graph.Shape
	Outputs []graph.Shape
}

// SignatureOf gives that of a graph's plans.
func SignatureOf(g *graph.Graph, batch int) Signature {
	s := Signature{Batch: batch, Input: g.Shape(graph.Input)}
	for _, output := range g.Outputs() {
		s.Outputs = append(s.Outputs, g.Shape(output.Value))
	}
	return s
}

// Room makes slices that hold a full batch of each output.
func (s Signature) Room() [][]float32 {
	room := make([][]float32, len(s.Outputs))
	for i, shape := range s.Outputs {
		room[i] = make([]float32, s.Batch*shape.Size())
	}
	return room
}

// Images checks that x is a batch and that there is room for its outputs, and gives its number of images.
func (s Signature) Images(x []float32, outputs [][]float32) (int, error) {
	images := len(x) / s.Input.Size()
	if images < 1 || images > s.Batch || len(x)%s.Input.Size() != 0 {
		return 0, fmt.Errorf("%d values are not from 1 to %d images of %v", len(x), s.Batch, s.Input)
	}
	if !slices.EqualFunc(outputs, s.Outputs, func(room []float32, shape graph.Shape) bool { return len(room) >= images*shape.Size() }) {
		return 0, fmt.Errorf("there is no room for %d images of each of the outputs %v", images, s.Outputs)
	}
	return images, nil
}

// CheckBackward reports gradients that do not fit a forward pass of so many images; with 0, there was none.
func (s Signature) CheckBackward(images int, dOut, dIn []float32) error {
	switch {
	case images == 0:
		return errors.New("a backward pass needs a forward pass before it")
	case len(dOut) != images*s.Outputs[0].Size():
		return fmt.Errorf("the gradient has %d values, and the output had %d", len(dOut), images*s.Outputs[0].Size())
	case dIn != nil && len(dIn) < images*s.Input.Size():
		return fmt.Errorf("there is no room for the gradient of %d images of %v", images, s.Input)
	}
	return nil
}

package backendtest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// Kind names an operation's type, and tells activations apart.
func Kind(op graph.Op) string {
	if activation, is := op.(graph.Activation); is {
		return fmt.Sprintf("%T(%d)", op, activation)
	}
	return fmt.Sprintf("%T", op)
}

// Samples gives, by [Kind], a small classifier of colour images around each operation in the [Cases].
// A test here makes sure that those are all of package graph's, so a test that ranges over Samples misses none.
func Samples() map[string]Sample {
	samples := map[string]Sample{}
	for _, name := range slices.Sorted(maps.Keys(Cases)) {
		b := Build(1, Cases[name].In)
		Cases[name].Layers(b)
		for _, node := range b.Nodes[1:] {
			if _, found := samples[Kind(node.Op)]; !found {
				samples[Kind(node.Op)] = sampleOf(b.Graph, node)
			}
		}
	}
	return samples
}

// Sample is an operation between a convolution for each of its inputs and a dense layer.
type Sample struct {
	Op graph.Op
	*Builder
}

func sampleOf(g *graph.Graph, node graph.Node) Sample {
	image := graph.Shape{C: 3}
	for _, in := range node.In {
		image.H, image.W = max(image.H, g.Shape(in).H), max(image.W, g.Shape(in).W)
	}
	b, inputs := Build(1, image), make([]graph.Value, len(node.In))
	for i, in := range node.In {
		shape := g.Shape(in)
		window := graph.Window{Kernel: [2]int{image.H - shape.H + 1, image.W - shape.W + 1}, Stride: [2]int{1, 1}}
		inputs[i] = b.From(graph.Input, b.NewConv(image.C, shape.C, 1, window)).Last()
	}
	return Sample{node.Op, b.From(inputs[0], node.Op, inputs[1:]...).Dense(3)}
}

// Package nn describes networks, holds their weights, and reads and writes the model zip.
//
// A network is written with layers and the blocks that combine them:
//
//	net := nn.Sequential(
//		nn.Conv(16, 5), nn.BatchNorm(), nn.ReLU(), nn.AvgPool(2),
//		nn.Residual(nn.Conv(16, 3), nn.BatchNorm()), nn.ReLU(),
//		nn.Dropout(0.5), nn.Dense(nn.Classes),
//	)
//
// A layer holds settings and no weights. [Build] infers and checks every shape, flattens the
// blocks into named [Nodes], and gives a [Model]: the network with its weights, labels and
// preprocessing. Networks end at logits; training and prediction apply the softmax.
package nn

import "github.com/cnn/cnn/internal/graph"

// Shape is the height, width and channels of one image's tensor. A vector is 1x1xC.
type Shape struct{ H, W, C int }

// Size is the number of values in the tensor.
func (s Shape) Size() int { return graph.Shape(s).Size() }

// String gives HxWxC.
func (s Shape) String() string { return graph.Shape(s).String() }

// Layer is an [Op], or a block of layers such as [Sequential] makes. [Register] adds new kinds.
type Layer interface {
	// Kind is the layer's name in model.json and in YAML.
	Kind() string
}

// Op is a single operation, as a plain value of its settings.
type Op interface {
	Layer
	// lower takes the weights that the operation needs and gives its form in the graph. Most
	// operations look only at their first input, and leave it to the graph to count the rest.
	lower(w *weights, in graph.Shape) (graph.Op, error)
}

// Classes stands for the number of labels, as the size of a [Dense] or [Conv] layer.
const Classes = -1

// projection is an operation with a row of weights for each of its output channels.
type projection interface {
	Op
	outputs() int
	withOutputs(n int) Op
}

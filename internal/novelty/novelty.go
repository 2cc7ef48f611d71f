// Package novelty tells how far an image's features lie from those of every class that a model knows.
//
// The distance is a Mahalanobis distance on normalised features. They are whitened by the covariance
// within the classes and scaled to length 1, and so are the classes' means: the distance to the nearest mean
// then runs from 0 to 2. The covariance is a few principal directions over an even floor, as in probabilistic
// PCA, which tens of images can fit. Whitening is then I - AᵀA for a thin matrix A, so scoring takes
// one small dense layer: [features] -> [classes + directions].
package novelty

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/internal/graph"
)

// Detector is what a model stores to score novelty.
type Detector struct {
	Layer     string  `json:"layer"`     // the one whose result is the features
	Means     int     `json:"means"`     // the classes that had images
	Threshold float32 `json:"threshold"` // the distance at which novelty is 1
	HeldOut   int     `json:"held_out"`  // the images that set it; 0 if it is only an estimate
	// Weights is a dense layer's, with a row for each mean, and then the rows of A.
	Weights []float32 `json:"-"`
}

// Clone makes a copy that shares nothing. That of nil is nil.
func (d *Detector) Clone() *Detector {
	if d == nil {
		return nil
	}
	clone := *d
	clone.Weights = slices.Clone(d.Weights)
	return &clone
}

// Check reports why a detector, unless it is nil, does not fit a network's nodes.
func Check(d *Detector, nodes []graph.Node) error {
	if d == nil {
		return nil
	}
	layer := find(nodes, d.Layer)
	if layer < 0 {
		return fmt.Errorf("novelty is scored on the layer %q, which the network lacks", d.Layer)
	}
	width := nodes[layer].Shape.Size()
	switch {
	case d.Means < 1 || len(d.Weights)%width != 0 || len(d.Weights)/width < d.Means:
		return fmt.Errorf("novelty has %d weights, which do not fit %d means of %d features", len(d.Weights), d.Means, width)
	case !(d.Threshold >= leastDistance && d.Threshold <= math.MaxFloat32):
		return fmt.Errorf("the threshold of novelty is %g; it must be at least %g", d.Threshold, leastDistance)
	case !(dot(d.Weights, d.Weights) <= math.MaxFloat32):
		return errors.New("the weights of novelty are not finite")
	}
	return nil
}

// find gives the last node of a name, since a rewrite may put others of it before the layer's own.
func find(nodes []graph.Node, name string) int {
	for i, node := range slices.Backward(nodes) {
		if node.Name == name {
			return i
		}
	}
	return -1
}

// A Scorer gives an image's novelty from all of its outputs, end to end. Above 1 the image is unfamiliar.
type Scorer func(outputs []float32) float32

// AddTo has a network give what the scorer needs, after its other outputs. With no detector the
// network stays as it is, and every score is 0. The detector must have passed [Check].
func AddTo(network *graph.Graph, d *Detector) (*graph.Graph, Scorer, error) {
	if d == nil {
		return network, func([]float32) float32 { return 0 }, nil
	}
	features := graph.Value(find(network.Nodes, d.Layer))
	width := network.Shape(features).Size()
	rows, outputs := len(d.Weights)/width, slices.Clip(network.Outputs())
	network = network.WithOutputs(outputs...) // a copy to add to
	weight := &graph.Param{Name: "novelty.weight", Dims: []int{rows, width}, Data: d.Weights, Frozen: true}
	products, err := network.Add("novelty", graph.Dense{Weight: weight}, features)
	if err != nil {
		return nil, nil, err
	}
	score := func(all []float32) float32 {
		own := all[len(all)-width-rows:]
		return distance(own[:width], own[width:], d.Means) / d.Threshold
	}
	outputs = append(outputs, graph.Output{Name: "features", Value: features}, graph.Output{Name: "novelty", Value: products})
	return network.WithOutputs(outputs...), score, nil
}

// leastDistance is about what rounding leaves of a distance of 0. It also keeps a score apart from the 0 of no score.
const leastDistance = 1e-3

// distance takes an image's features, in any order, and their products with a detector's weights.
func distance(features, products []float32, means int) float32 {
	nearest := products[0]
	for _, product := range products[1:means] {
		if product > nearest {
			nearest = product
		}
	}
	whitened := dot(features, features)
	for _, along := range products[means:] {
		whitened -= along * along
	}
	switch squared := 2 - 2*nearest/root(whitened); {
	case !(squared <= 4): // No feature is on, which is like no class.
		return math.Sqrt2
	case squared < leastDistance*leastDistance:
		return leastDistance
	default:
		return root(squared)
	}
}

func root(x float32) float32 { return float32(math.Sqrt(float64(x))) }

func dot(a, b []float32) float32 { return blas32.Implementation().Sdot(len(a), a, 1, b, 1) }

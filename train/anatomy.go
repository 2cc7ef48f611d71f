package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// projections are the convolutions and dense layers among some steps.
func projections(steps []graph.Node) []graph.Node {
	return slices.DeleteFunc(slices.Clone(steps), func(step graph.Node) bool {
		return !step.Op.Traits().Has(graph.Projects)
	})
}

// multiplications counts those of the convolutions and dense layers, for one image.
func multiplications(steps []graph.Node) (count float64) {
	for _, step := range projections(steps) {
		count += float64(len(step.State()[0].Data)) * float64(step.Shape.H*step.Shape.W)
	}
	return count
}

// weightSize is the median over the layers of their weights' root mean square.
func weightSize(model *nn.Model) float64 {
	var sizes []float64
	for _, step := range projections(graph.Layers(model)) {
		var squares float64
		for _, weight := range step.State()[0].Data {
			squares += float64(weight) * float64(weight)
		}
		sizes = append(sizes, math.Sqrt(squares/float64(len(step.State()[0].Data))))
	}
	slices.Sort(sizes)
	return clamp(sizes[len(sizes)/2], 0.005, 0.3)
}

// takesAnySize reports whether the model averages over the whole picture before any dense layer.
func takesAnySize(model *nn.Model) bool {
	for _, step := range graph.Layers(model) {
		if step.Op == (graph.GlobalAvgPool{}) {
			return true
		}
		if step.Op.Traits() == graph.Projects {
			break
		}
	}
	return false
}

func hasLearningNorms(model *nn.Model) bool {
	return slices.ContainsFunc(graph.Layers(model), func(step graph.Node) bool {
		norm, ok := step.Op.(graph.BatchNorm)
		return ok && !norm.FixedStatistics && !norm.Scale.Frozen
	})
}

// linearHead finds the head's layer, if the head is nothing but one product with a bias.
func linearHead(model *nn.Model) (layer graph.Node, ok bool) {
	depth, err := model.Depth(nn.Backbone)
	steps := slices.DeleteFunc(graph.Layers(model)[depth:], func(step graph.Node) bool {
		return step.Op.Traits().Has(graph.PassesThrough)
	})
	if err != nil || len(steps) != 1 || steps[0].Op.Traits() != graph.Projects || len(steps[0].State()) != 2 {
		return graph.Node{}, false
	}
	return steps[0], true
}

// splitAfter cuts a model's graph after a layer, a block or the backbone.
func splitAfter(model *nn.Model, through string) (backbone, head *graph.Graph, err error) {
	g, err := graph.Of(model)
	if err != nil {
		return nil, nil, err
	}
	depth, err := model.Depth(through)
	if err != nil {
		return nil, nil, err
	}
	return g.Split(depth)
}

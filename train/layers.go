package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// projections are the convolutions and dense layers among some layers.
func projections(layers []graph.Node) []graph.Node {
	return slices.DeleteFunc(slices.Clone(layers), func(layer graph.Node) bool {
		return !layer.Op.Traits().Has(graph.Projects)
	})
}

// weightSize is the median over the layers of their weights' root mean square.
func weightSize(model *nn.Model) float64 {
	var sizes []float64
	for _, layer := range projections(graph.Layers(model)) {
		var squares float64
		for _, weight := range layer.State()[0].Data {
			squares += float64(weight) * float64(weight)
		}
		sizes = append(sizes, math.Sqrt(squares/float64(len(layer.State()[0].Data))))
	}
	slices.Sort(sizes)
	return clamp(sizes[len(sizes)/2], 0.005, 0.3)
}

// takesAnySize reports whether the model averages over the whole picture before any dense layer.
func takesAnySize(model *nn.Model) bool {
	for _, layer := range graph.Layers(model) {
		if layer.Op == (graph.GlobalAvgPool{}) {
			return true
		}
		if layer.Op.Traits() == graph.Projects {
			break
		}
	}
	return false
}

func hasLearningNorms(model *nn.Model) bool {
	return slices.ContainsFunc(graph.Layers(model), func(layer graph.Node) bool {
		norm, ok := layer.Op.(graph.BatchNorm)
		return ok && norm.FollowsBatch()
	})
}

// linearLayer finds a head's layer, if the head is nothing but one product with a bias.
func linearLayer(head *graph.Graph) (layer graph.Dense, ok bool) {
	layers := slices.DeleteFunc(slices.Clone(head.Nodes[1:]), func(n graph.Node) bool { return n.Op.Traits().Has(graph.PassesThrough) })
	if len(layers) == 1 {
		layer, ok = layers[0].Op.(graph.Dense)
	}
	return layer, ok && layer.Bias != nil
}

// parts is a model cut where its features are. Both graphs share the model's parameters.
type parts struct {
	model          *nn.Model
	depth          int          // the layers in the backbone
	backbone, head *graph.Graph // the first makes the features, which are the input of the second
}

// cutAfter cuts a model after a layer, a block or [nn.Backbone].
func cutAfter(model *nn.Model, through string) (p parts, err error) {
	whole, err := graph.Of(model)
	if err != nil {
		return p, err
	}
	depth, err := model.Depth(through)
	if err != nil {
		return p, err
	}
	if p.backbone, p.head, err = whole.Split(depth); err != nil {
		return p, err
	}
	p.model, p.depth = model, len(whole.Nodes)-len(p.head.Nodes)
	if p.depth == 0 { // A linear model's features are its pixels.
		if p.backbone, err = graph.New(whole.Shape(graph.Input)); err == nil {
			_, err = p.backbone.Add("pixels", graph.Identity, graph.Input)
		}
	}
	return p, err
}

// features is the shape of one image's.
func (p parts) features() graph.Shape { return p.head.Shape(graph.Input) }

// hasLayerNorm tells transformers and ConvNeXts, whose frozen features are hard to better, from older networks.
func hasLayerNorm(model *nn.Model) bool {
	return slices.ContainsFunc(graph.Layers(model), func(layer graph.Node) bool {
		_, ok := layer.Op.(graph.LayerNorm)
		return ok
	})
}

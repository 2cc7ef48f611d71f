package graph

import "slices"

// Holder keeps a model's graph. nn.Model embeds one, so that the packages of this module reach the
// graph through [Of] while it stays out of nn's API.
type Holder struct{ graph *Graph }

// Hold wraps a graph, whose list of nodes must not change afterwards.
func Hold(g *Graph) Holder { return Holder{g} }

func (h Holder) held() *Graph { return h.graph }

// Model is an *nn.Model.
type Model interface {
	Validate() error
	holder
}

type holder interface{ held() *Graph }

var _ holder = Holder{}

// Of gives a copy of a valid model's graph. The parameters are the model's own, so that storing a
// training plan's weights updates the model.
func Of(m Model) (*Graph, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return &Graph{Nodes: slices.Clone(m.held().Nodes)}, nil
}

// Layers gives a node for each of a model's steps: layer i makes value i+1.
func Layers(m Model) []Node {
	if m.held() == nil {
		return nil
	}
	return slices.Clone(m.held().Nodes[1:])
}

// Multiplications counts those that a model's convolutions and dense layers make for one image, from a layer on.
func Multiplications(m Model, firstLayer int) (count float64) {
	g := m.held()
	classOnly := g.onlyClassTokenIsRead(g.Uses(false))
	for v := firstLayer + 1; v < len(g.Nodes); v++ {
		if n := g.Nodes[v]; n.Op.Traits().Has(Projects) {
			pixels := n.Shape.H * n.Shape.W
			if classOnly[v] {
				pixels = 1
			}
			count += float64(len(n.Op.Params()[0].Data)) * float64(pixels)
		}
	}
	return count
}

// State lists the [Node.State] of all of a model's layers, in order.
func State(m Model) (state []*Param) {
	for _, layer := range Layers(m) {
		state = append(state, layer.State()...)
	}
	return state
}

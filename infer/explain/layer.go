package explain

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// lastFeatureMap finds the last value after a convolution that all of the signal passes through and
// that is at least 4x4, or failing that 2x2. What only pools a map or passes it on does not count.
func lastFeatureMap(g *graph.Graph) (_ graph.Value, found bool) {
	first := 1 + graph.Value(slices.IndexFunc(g.Nodes[1:], func(n graph.Node) bool { return n.Op.Traits().Has(graph.Projects | graph.Slides) }))
	last := lastHeard(g)
	for _, side := range []int{4, 2} {
		earliest := g.Last() // of the values that later operations read
		for v := g.Last(); v >= first && first > graph.Input; v-- {
			n, grid := g.Nodes[v], mapOf(g, v)
			if v <= last && earliest >= v && n.Op.Traits()&(graph.Pools|graph.PassesThrough) == 0 && min(grid.H, grid.W) >= side {
				return v, true
			}
			earliest = min(earliest, slices.Min(n.In))
		}
	}
	return 0, false
}

// lastHeard is the last value whose every place bears on the answer. Where only the class token is
// pooled, the patches have no say, and so no gradient, after the last attention.
func lastHeard(g *graph.Graph) graph.Value {
	classOnly := false
	for v, n := range slices.Backward(g.Nodes) {
		switch op := n.Op.(type) {
		case graph.TokenPool:
			if classOnly = !op.Mean && !op.Deviation; !classOnly {
				return g.Last()
			}
		case graph.Attention:
			if classOnly {
				return graph.Value(v) - 1
			}
		}
	}
	return g.Last()
}

// mapOf is the shape of a value as a picture. For a sequence of tokens, it is that of the patches.
func mapOf(g *graph.Graph, v graph.Value) graph.Shape {
	shape := g.Shape(v)
	for _, n := range slices.Backward(g.Nodes[:v+1]) {
		if _, is := n.Op.(graph.Tokens); is && n.Shape.H == shape.H && n.Shape.W == shape.W {
			patches := g.Shape(n.In[0])
			return graph.Shape{H: patches.H, W: patches.W, C: shape.C}
		}
	}
	return shape
}

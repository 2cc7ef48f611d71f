// Operator fusion, the first pass. It drops the operations that do nothing, and groups the rest into layers:
//
//	convolution [batch norm] [add] [activation]   where none of them learns
//	batch norm [activation] [max pool]            the pool only on the batch's statistics
//	activation [max pool]                         the pool only if there is a backward pass
//
// A layer scale counts as a batch norm. Any other operation is a layer by itself. Lazy tensors fuse
// more than this, with no pass.

package cpu

import (
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// network is a graph as layers.
type network struct {
	*graph.Graph
	graph.Uses
	training bool
	layers   []*layer
	// holder is the value whose tensor stands for each one: itself, or the input of a dropped operation.
	holder map[graph.Value]graph.Value
	shapes []graph.Shape // of those tensors: a dropped Flatten leaves the shape as it was
}

// layer is an operation with those that are fused after it.
type layer struct {
	name        string
	op          graph.Op // a Dense becomes a Conv as large as its input, and a LayerScale a BatchNorm
	in          []graph.Value
	first, last graph.Value // the first operation's result, and the layer's
	shape       graph.Shape // of the layer's result
	learns      bool        // some parameter in it or below it does, so it has a backward pass

	norms      []graph.BatchNorm // to fold into a convolution's weights
	residual   []graph.Value     // to add to its result; one at most
	activation kernel.Activation
	maxPool    *graph.Node // which is computed first, since the rest keeps the order of the values
	statistics bool        // a convolution gathers them for the batch norm after it

	choices
}

func fuse(g *graph.Graph, training bool) *network {
	n := &network{
		Graph: g, Uses: g.Uses(training), training: training,
		holder: map[graph.Value]graph.Value{graph.Input: graph.Input}, shapes: []graph.Shape{g.Shape(graph.Input)},
	}
	for v := graph.Input + 1; v <= g.Last(); v++ {
		node := g.Nodes[v]
		dropped := n.doesNothing(v)
		if dropped || node.Op.Traits().Has(graph.Elementwise) {
			node.Shape = n.shapes[node.In[0]]
		}
		n.shapes = append(n.shapes, node.Shape)
		switch _, fused := n.holder[v]; {
		case fused || !n.Needed(v):
		case dropped:
			n.holder[v] = n.holder[node.In[0]]
		default:
			n.layers = append(n.layers, n.newLayer(v, node))
		}
	}
	return n
}

func (n *network) doesNothing(v graph.Value) bool {
	node := n.Nodes[v]
	switch traits := node.Op.Traits(); {
	case traits.Has(graph.PassesThrough | graph.Elementwise):
		return !n.training || node.Op == graph.Identity || node.Op == graph.Dropout{} || node.Op == graph.StochasticDepth{}
	case node.Op == graph.Flatten{}:
		in := n.shapes[node.In[0]]
		return in.H*in.W == 1 || n.onlyDenseSees(v)
	}
	return false
}

// onlyDenseSees reports whether a value's layout matters only to dense layers, which read any shape.
func (n *network) onlyDenseSees(v graph.Value) bool {
	return !n.IsOutput[v] && !slices.ContainsFunc(n.Users[v], func(user graph.Value) bool {
		op := n.Nodes[user].Op
		_, dense := op.(graph.Dense)
		return !dense && (!op.Traits().Has(graph.Elementwise) || !n.onlyDenseSees(user))
	})
}

func (n *network) newLayer(v graph.Value, node graph.Node) *layer {
	l := &layer{name: node.Name, op: node.Op, first: v, last: v, shape: node.Shape, learns: n.Learns[v]}
	for _, in := range node.In {
		l.in = append(l.in, n.holder[in])
	}
	if dense, is := l.op.(graph.Dense); is {
		in := n.shapes[l.in[0]]
		l.op = graph.Conv{Window: graph.Window{Kernel: [2]int{in.H, in.W}}, Weight: dense.Weight, Bias: dense.Bias, Input: dense.Input}
	}
	if scale, is := l.op.(graph.LayerScale); is {
		l.op = scale.AsNorm()
	}
	switch op := l.op.(type) {
	case graph.Conv:
		n.fuseEpilogue(l)
		norm, is := n.next(l).Op.(graph.BatchNorm)
		l.statistics = is && n.training && norm.FollowsBatch()
	case graph.BatchNorm:
		if n.fuseActivation(l); n.training && op.FollowsBatch() {
			n.fuseMaxPool(l)
		}
	case graph.Activation:
		if l.activation = kernel.Activation(op); l.learns {
			n.fuseMaxPool(l)
		}
	}
	n.holder[l.last] = l.last
	return l
}

// next is the node that alone uses a layer's result, or one with no operation.
func (n *network) next(l *layer) graph.Node {
	if user, sole := n.SoleUser(l.last); sole {
		return n.Nodes[user]
	}
	return graph.Node{}
}

// extend takes that node into the layer.
func (n *network) extend(l *layer) {
	n.holder[l.last], l.last = l.last, n.Users[l.last][0]
}

func (n *network) fuseEpilogue(l *layer) {
	for next := n.next(l); next.Op != nil && !n.Learns[n.Users[l.last][0]]; next = n.next(l) {
		if n.fuseActivation(l) || l.residual != nil {
			return
		}
		switch op := next.Op.(type) {
		case graph.BatchNorm:
			l.norms = append(l.norms, op)
		case graph.LayerScale:
			l.norms = append(l.norms, op.AsNorm())
		case graph.StochasticDepth:
			if !n.doesNothing(n.Users[l.last][0]) {
				return
			}
		case graph.Add:
			other, earlier := n.holder[next.In[1-slices.Index(next.In, l.last)]]
			if !earlier {
				return
			}
			l.residual = []graph.Value{other}
		default:
			return
		}
		n.extend(l)
	}
}

func (n *network) fuseActivation(l *layer) bool {
	f, is := n.next(l).Op.(graph.Activation)
	if is {
		l.activation = kernel.Activation(f)
		n.extend(l)
	}
	return is
}

func (n *network) fuseMaxPool(l *layer) {
	next := n.next(l)
	if _, is := next.Op.(graph.MaxPool); is && l.activation.Monotonic() {
		l.maxPool, l.shape = &next, next.Shape
		n.extend(l)
	}
}

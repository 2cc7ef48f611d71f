package graph

import (
	"fmt"
	"math"
	"slices"
)

// Rewrites that know no device. Each gives a new graph, which shares the parameters.

// WithOutputs gives the graph with other outputs. What leads to none of them is not computed.
func (g *Graph) WithOutputs(outputs ...Output) *Graph {
	return &Graph{Nodes: slices.Clip(g.Nodes), InputGradient: g.InputGradient, outputs: outputs}
}

// InEvaluation gives a graph that computes in training what g does in a prediction, as after PyTorch's eval().
func (g *Graph) InEvaluation() *Graph {
	rewritten := *g
	rewritten.Nodes = slices.Clone(g.Nodes)
	for v, n := range g.Nodes {
		if op, differs := n.Op.(interface{ inEvaluation() Op }); differs {
			rewritten.Nodes[v].Op = op.inEvaluation()
		}
	}
	return &rewritten
}

// Between gives the operations after from, up to and including to, as a graph whose input is from.
// None of them may read a value from before that.
func (g *Graph) Between(from, to Value) (*Graph, error) {
	part, err := New(g.Shape(from))
	for v := from + 1; v <= to && err == nil; v++ {
		n := g.Nodes[v]
		in := slices.Clone(n.In)
		for i := range in {
			in[i] -= from
		}
		if _, err = part.Add(n.Name, n.Op, in...); err != nil {
			err = fmt.Errorf("layer %q: %w", n.Name, err)
		}
	}
	return part, err
}

// Split gives two graphs, of which the head takes what the backbone gives. The cut is after depth
// operations, or at the nearest point before that which no shortcut crosses. Where nothing comes
// before the cut, backbone is nil.
func (g *Graph) Split(depth int) (backbone, head *Graph, err error) {
	cut := Value(depth)
	if cut >= g.Last() {
		return nil, nil, fmt.Errorf("no layer comes after %q", g.Nodes[g.Last()].Name)
	}
	for v := g.Last(); v > cut; v-- {
		cut = min(cut, slices.Min(g.Nodes[v].In))
	}
	if head, err = g.Between(cut, g.Last()); err != nil || cut == Input {
		return nil, head, err
	}
	backbone, err = g.Between(Input, cut)
	return backbone, head, err
}

// FoldNorm gives the frozen weight and bias of one convolution that computes another and a batch norm
// with fixed statistics. bias and norm may be nil.
func FoldNorm(weight, bias *Param, norm *BatchNorm) (foldedWeight, foldedBias *Param) {
	weights, biases := slices.Clone(weight.Data), make([]float32, weight.Dims[0])
	if bias != nil {
		copy(biases, bias.Data)
	}
	size := len(weights) / len(biases)
	for c := 0; c < len(biases) && norm != nil; c++ {
		scale := norm.Scale.Data[c] / float32(math.Sqrt(float64(norm.Variance.Data[c]+norm.Epsilon)))
		biases[c] = (biases[c]-norm.Mean.Data[c])*scale + norm.Shift.Data[c]
		for i := c * size; i < (c+1)*size; i++ {
			weights[i] *= scale
		}
	}
	return &Param{weight.Name, weight.Dims, weights, true}, &Param{Dims: weight.Dims[:1], Data: biases, Frozen: true}
}

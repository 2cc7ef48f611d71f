package backendtest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// reference computes a graph by its definitions, slowly and in float64. It shares no code with the plans.
type reference struct {
	graph    *graph.Graph
	training bool
	params   map[*graph.Param][]float64
	results  []batch // of each node, in the last run
}

// formula gives the value of an operation's result for image n, row y, column x and channel c.
type formula = func(n, y, x, c int) float64

var definitions = map[reflect.Type]func(r *reference, op graph.Op, in []batch) formula{}

// define gives the reference an operation. The definition reads learned parameters with r.param,
// which is how they are varied to check gradients.
func define[O graph.Op](definition func(r *reference, op O, in []batch) formula) {
	definitions[reflect.TypeFor[O]()] = func(r *reference, op graph.Op, in []batch) formula { return definition(r, op.(O), in) }
}

// batch is [images, height, width, channels].
type batch struct {
	graph.Shape
	images int
	values []float64
}

func (b batch) at(n, y, x, c int) float64 { return b.values[((n*b.H+y)*b.W+x)*b.C+c] }

// flat reads an image in PyTorch's order.
func (b batch) flat(n, i int) float64 { return b.at(n, i/b.W%b.H, i%b.W, i/(b.H*b.W)) }

func (b batch) holds(y, x int) bool { return y >= 0 && y < b.H && x >= 0 && x < b.W }

// Widen converts to float64.
func Widen(values []float32) []float64 {
	wide := make([]float64, len(values))
	for i, value := range values {
		wide[i] = float64(value)
	}
	return wide
}

func (r *reference) param(p *graph.Param) []float64 {
	if r.params[p] == nil {
		r.params[p] = Widen(p.Data)
	}
	return r.params[p]
}

func (r *reference) run(x []float32) []float64 {
	first := r.graph.Shape(graph.Input)
	r.results = r.after([]batch{{first, len(x) / first.Size(), Widen(x)}})
	return r.results[r.graph.Last()].values
}

// rerun repeats the last run from the first node that has a parameter.
func (r *reference) rerun(p *graph.Param) []float64 {
	first := 1 + slices.IndexFunc(r.graph.Nodes[1:], func(n graph.Node) bool { return slices.Contains(n.Op.Params(), p) })
	return r.after(slices.Clone(r.results[:first]))[r.graph.Last()].values
}

// after appends the results of the nodes that have none yet.
func (r *reference) after(results []batch) []batch {
	for _, node := range r.graph.Nodes[len(results):] {
		var in []batch
		for _, v := range node.In {
			in = append(in, results[v])
		}
		definition, defined := definitions[reflect.TypeOf(node.Op)]
		if !defined {
			panic(fmt.Sprintf("the reference does not define %T", node.Op))
		}
		out, value := batch{Shape: node.Shape, images: in[0].images}, definition(r, node.Op, in)
		for i := range out.images * out.Size() {
			out.values = append(out.values, value(i/out.Size(), i/out.C/out.W%out.H, i/out.C%out.W, i%out.C))
		}
		results = append(results, out)
	}
	return results
}

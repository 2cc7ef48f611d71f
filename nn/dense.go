package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// DenseOp is a fully connected layer, which flattens its input as PyTorch does. Its weights are
// "weight", [units, channels*height*width], and "bias", [units].
type DenseOp struct {
	Units int  `json:"units"`
	Bias  bool `json:"bias"`
	Init  Init `json:"init,omitempty"`
}

func init() { define(Dense(0), "units") }

// Dense is a fully connected layer with a bias. For the last layer, units may be [Classes].
func Dense(units int) DenseOp { return DenseOp{Units: units, Bias: true} }

// Kind implements [Layer].
func (DenseOp) Kind() string { return "dense" }

func (d DenseOp) outputs() int { return d.Units }

func (d DenseOp) withOutputs(n int) Op {
	d.Units = n
	return d
}

func (d DenseOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	if d.Units < 1 {
		return nil, fmt.Errorf("it has %d units; it needs at least one", d.Units)
	}
	weight, bias := w.project(d.Init, d.Bias, 1, d.Units, in.Size())
	return graph.Dense{Weight: weight, Bias: bias}, nil
}

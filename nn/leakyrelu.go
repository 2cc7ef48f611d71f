package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// LeakyReLUOp is x where that is positive, and Slope*x elsewhere.
type LeakyReLUOp struct {
	Slope float32 `json:"slope"`
}

func init() { define(LeakyReLU(0.01), "slope") }

// LeakyReLU is a ReLU with the given slope below zero.
func LeakyReLU(slope float32) LeakyReLUOp { return LeakyReLUOp{slope} }

// Kind implements [Layer].
func (LeakyReLUOp) Kind() string { return "leakyrelu" }

func (r LeakyReLUOp) String() string { return fmt.Sprint(r.Slope) }

func (r LeakyReLUOp) lower(*weights, graph.Shape) (graph.Op, error) { return graph.LeakyReLU(r), nil }

package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// DropoutOp zeroes a random share of the values in training, and does nothing in prediction.
type DropoutOp struct {
	Rate float32 `json:"rate"`
}

func init() { define(Dropout(0.5), "rate") }

// Dropout zeroes each value with the given probability.
func Dropout(rate float32) DropoutOp { return DropoutOp{rate} }

// Kind implements [Layer].
func (DropoutOp) Kind() string { return "dropout" }

func (d DropoutOp) String() string { return fmt.Sprint(d.Rate) }

func (d DropoutOp) lower(*weights, graph.Shape) (graph.Op, error) { return graph.Dropout(d), nil }

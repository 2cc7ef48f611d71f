package nn

import (
	"fmt"

	"github.com/cnn/cnn/internal/graph"
)

// StochasticDepthOp zeroes a random share of the images in training, and does nothing in prediction.
type StochasticDepthOp struct {
	Rate float32 `json:"rate"`
}

func init() { define(StochasticDepth(0.1), "rate") }

// StochasticDepth ends a [Residual], and skips its other layers with the given probability. timm calls it drop path.
func StochasticDepth(rate float32) StochasticDepthOp { return StochasticDepthOp{rate} }

// Kind implements [Layer].
func (StochasticDepthOp) Kind() string { return "stochasticdepth" }

func (s StochasticDepthOp) String() string { return fmt.Sprint(s.Rate) }

func (s StochasticDepthOp) lower(*weights, graph.Shape) (graph.Op, error) {
	return graph.StochasticDepth(s), nil
}

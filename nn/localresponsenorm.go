package nn

import "github.com/cnn/cnn/internal/graph"

// LocalResponseNormOp is x / (Bias + Alpha*m)^Beta, where m is the mean square of the Size channels around x.
type LocalResponseNormOp struct {
	Size  int     `json:"size"` // odd
	Alpha float32 `json:"alpha"`
	Beta  float32 `json:"beta"`
	Bias  float32 `json:"bias"` // PyTorch's k
}

func init() { define(LocalResponseNorm(5), "size") }

// LocalResponseNorm is AlexNet's normalisation across channels, with PyTorch's defaults.
func LocalResponseNorm(size int) LocalResponseNormOp {
	return LocalResponseNormOp{Size: size, Alpha: 1e-4, Beta: 0.75, Bias: 1}
}

// Kind implements [Layer].
func (LocalResponseNormOp) Kind() string { return "localresponsenorm" }

func (n LocalResponseNormOp) lower(*weights, graph.Shape) (graph.Op, error) {
	return graph.LocalResponseNorm(n), nil
}

package nn

import "github.com/cnn/cnn/internal/graph"

// BatchNormOp normalises each channel. Its weights are "weight", "bias", "running_mean" and
// "running_var", each [channels].
type BatchNormOp struct {
	Epsilon float32 `json:"epsilon"`
	// FixedStatistics keeps the running statistics in training too, which makes it a scale and a shift.
	FixedStatistics bool `json:"fixed_statistics,omitempty"`
}

func init() { define(BatchNorm()) }

// BatchNorm is batch normalisation with PyTorch's defaults.
func BatchNorm() BatchNormOp { return BatchNormOp{Epsilon: 1e-5} }

// Kind implements [Layer].
func (BatchNormOp) Kind() string { return "batchnorm" }

func (b BatchNormOp) lower(w *weights, in graph.Shape) (graph.Op, error) {
	return graph.BatchNorm{
		Scale:    w.take("weight", constant(1), in.C),
		Shift:    w.take("bias", constant(0), in.C),
		Mean:     w.take("running_mean", constant(0), in.C),
		Variance: w.take("running_var", constant(1), in.C),
		Epsilon:  b.Epsilon, FixedStatistics: b.FixedStatistics,
	}, nil
}

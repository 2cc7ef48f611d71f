package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	operators["LRN"] = operator{inputs: 1, attributes: "size alpha beta bias", lower: lowerLocalResponseNorm}
	define(mapping[graph.LocalResponseNorm]{
		write: func(w *writer, op graph.LocalResponseNorm, in []result) result {
			return result{name: w.node("LRN", []string{w.asImage(in[0]).name},
				withInt("size", op.Size), withFloat("alpha", op.Alpha), withFloat("beta", op.Beta), withFloat("bias", op.Bias))}
		},
		raise: func(op graph.LocalResponseNorm) nn.Op { return nn.LocalResponseNormOp(op) },
	})
}

func lowerLocalResponseNorm(c *call) (value, error) {
	x, err := c.image()
	if err != nil {
		return nil, err
	}
	usual := nn.LocalResponseNorm(c.int("size", 0)) // ONNX has the same defaults.
	return c.apply(graph.LocalResponseNorm{
		Size:  usual.Size,
		Alpha: c.float("alpha", onlyAttribute, usual.Alpha),
		Beta:  c.float("beta", onlyAttribute, usual.Beta),
		Bias:  c.float("bias", onlyAttribute, usual.Bias),
	}, x)
}

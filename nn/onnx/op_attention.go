package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.Attention]{write: writeAttention, raise: func(op graph.Attention) nn.Op { return nn.AttentionOp(op) }})
}

// writeAttention spells it out, since the operator of that name is newer than most runtimes.
func writeAttention(w *writer, op graph.Attention, in []result) result {
	out := w.layer.Shape
	qkv := w.transposed(w.reshaped(in[0].name, 0, 3, op.Heads, out.C/op.Heads, out.H*out.W), 1, 0, 2, 4, 3)
	third := func(i int) string { // [batch, heads, tokens, features]
		return w.node("Squeeze", []string{w.sliced(qkv, 0, i, i+1), w.list(0)})
	}
	query := w.node("Mul", []string{third(0), w.scalar(op.Scale(out))})
	scores := w.node("MatMul", []string{query, w.transposed(third(1), 0, 1, 3, 2)})
	y := w.node("MatMul", []string{w.node("Softmax", []string{scores}, withInt("axis", -1)), third(2)})
	return result{name: w.reshaped(w.transposed(y, 0, 1, 3, 2), 0, out.C, out.H, out.W)}
}

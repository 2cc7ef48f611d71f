package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.Tokens]{
		write: writeTokens,
		raise: func(op graph.Tokens) nn.Op {
			return nn.TokensOp{Class: op.Class != nil, Registers: max(op.Prefix()-1, 0), Grid: op.Grid, PatchPositionsOnly: op.PatchPositionsOnly}
		},
		weights: []string{"pos_embed", "cls_token", "reg_token"}, // Import takes the first leading token for the class's.
	})
	define(mapping[graph.TokenPool]{
		write: writeTokenPool,
		raise: func(op graph.TokenPool) nn.Op {
			layer := nn.TokenPoolOp{Pooling: nn.ClassAndMean, Prefix: op.Prefix}
			switch {
			case op.Deviation:
				layer.Pooling = nn.PatchDeviation
			case op.CentreOf != [2]int{}:
				layer.Pooling = nn.CentrePatch
			case !op.Mean:
				layer.Pooling = nn.ClassToken
			case !op.Class:
				layer.Pooling = nn.MeanPatch
			}
			return layer
		},
	})
}

// writeTokens follows timm's steps on [batch, tokens, channels].
func writeTokens(w *writer, op graph.Tokens, in []result) result {
	patches, positions := w.asImage(in[0]), w.positions(op, in[0].size)
	x := w.transposed(w.reshaped(patches.name, 0, 0, -1), 0, 2, 1)
	if op.PatchPositionsOnly {
		x = w.node("Add", []string{x, positions})
	}
	if op.Prefix() > 0 {
		batch := w.node("Concat", []string{w.node("Shape", []string{x}, withInt("end", 1)), w.list(1, 1)}, withInt("axis", 0))
		var parts []string
		for _, leading := range op.Params()[1:] {
			parts = append(parts, w.node("Expand", []string{leading.Name, batch}))
		}
		x = w.node("Concat", append(parts, x), withInt("axis", 1))
	}
	if !op.PatchPositionsOnly {
		x = w.node("Add", []string{x, positions})
	}
	return result{name: w.reshaped(w.transposed(x, 0, 2, 1), 0, 0, 1, -1)}
}

// positions resamples the embedding in the graph, so that the file keeps the stored grid. Runtimes fold this as they load it.
func (w *writer) positions(op graph.Tokens, patches graph.Shape) string {
	if op.Grid == [2]int{patches.H, patches.W} {
		return op.Position.Name
	}
	rows, columns := op.Resampling(patches)
	x := w.sliced(op.Position.Name, 1, op.EmbeddedPrefix(), op.Position.Dims[1])
	x = w.node("MatMul", []string{w.matrix(rows, patches.H), w.reshaped(x, op.Grid[0], -1)})
	x = w.node("MatMul", []string{w.matrix(columns, patches.W), w.reshaped(x, patches.H, op.Grid[1], -1)})
	if x = w.reshaped(x, 1, -1, patches.C); op.EmbeddedPrefix() == 0 {
		return x
	}
	return w.node("Concat", []string{w.sliced(op.Position.Name, 1, 0, op.EmbeddedPrefix()), x}, withInt("axis", 1))
}

func writeTokenPool(w *writer, op graph.TokenPool, in []result) result {
	x := w.asImage(in[0])
	var parts []result
	if op.Class {
		parts = append(parts, result{name: w.sliced(x.name, 3, 0, 1)})
	}
	if op.Mean || op.Deviation {
		patches := w.patches(op, x)
		mean := w.node("GlobalAveragePool", []string{patches})
		if op.Mean {
			parts = append(parts, result{name: mean})
		}
		if op.Deviation {
			centred := w.node("Sub", []string{patches, mean})
			variance := w.node("GlobalAveragePool", []string{w.node("Mul", []string{centred, centred})})
			parts = append(parts, result{name: w.node("Sqrt", []string{variance})})
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return w.join("Concat", parts, withInt("axis", 1))
}

// patches picks those that are pooled, from [batch, channels, 1, tokens].
func (w *writer) patches(op graph.TokenPool, x result) string {
	if op.CentreOf == [2]int{} {
		return w.sliced(x.name, 3, op.Prefix, x.size.W)
	}
	return w.node("Gather", []string{x.name, w.list(tokensIn(op.Window(x.size.W))...)}, withInt("axis", 3))
}

func tokensIn(window graph.PatchWindow) (tokens []int) {
	for row := range window.Rows {
		first := window.First + row*window.Stride
		tokens = append(tokens, count(first, first+window.Columns)...)
	}
	return tokens
}

func (w *writer) reshaped(x string, dims ...int) string {
	return w.node("Reshape", []string{x, w.list(dims...)})
}

func (w *writer) transposed(x string, order ...int) string {
	return w.node("Transpose", []string{x}, withInts("perm", order...))
}

func (w *writer) sliced(x string, axis, start, end int) string {
	return w.node("Slice", []string{x, w.list(start), w.list(end), w.list(axis)})
}

func (w *writer) matrix(values []float32, rows int) string {
	matrix := &tensorProto{Type: float32Type, Dims: []int64{int64(rows), int64(len(values) / rows)}, Floats: values}
	return w.node("Constant", nil, &attributeProto{Name: "value", Type: tensorAttribute, Tensor: matrix})
}

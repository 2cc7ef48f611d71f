package onnx

import (
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func init() {
	define(mapping[graph.MaxPool]{
		write: func(w *writer, op graph.MaxPool, in []result) result {
			window := withoutCeil(op.Window, op.Ceil, in[0].size, w.layer.Shape)
			return result{name: w.node("MaxPool", []string{w.asImage(in[0]).name}, withWindow(window)...)}
		},
		raise: func(op graph.MaxPool) nn.Op { return nn.MaxPoolOp{Window: raiseWindow(op.Window), Ceil: op.Ceil} },
	})
	define(mapping[graph.AvgPool]{
		write: func(w *writer, op graph.AvgPool, in []result) result {
			return result{name: w.avgPool(op, w.asImage(in[0]), w.layer.Shape)}
		},
		raise: func(op graph.AvgPool) nn.Op {
			return nn.AvgPoolOp{Window: raiseWindow(op.Window), Ceil: op.Ceil, CountPadding: op.CountPadding}
		},
	})
	define(mapping[graph.GlobalAvgPool]{
		write: func(w *writer, _ graph.GlobalAvgPool, in []result) result {
			return result{name: w.node("GlobalAveragePool", []string{w.asImage(in[0]).name})}
		},
		raise: always[graph.GlobalAvgPool](nn.GlobalAvgPool()),
	})
}

// withoutCeil gives the padding that has the effect of ceil_mode, on whose last window ONNX's
// versions and runtimes disagree.
func withoutCeil(w graph.Window, ceil bool, in, out graph.Shape) graph.Window {
	if ceil {
		for axis, sizes := range [2][2]int{{in.H, out.H}, {in.W, out.W}} {
			w.After[axis] = max((sizes[1]-1)*w.Stride[axis]+w.Kernel[axis]-w.Before[axis]-sizes[0], 0)
		}
	}
	return w
}

func (w *writer) avgPool(pool graph.AvgPool, x result, out graph.Shape) string {
	window := withoutCeil(pool.Window, pool.Ceil, x.size, out)
	if pool.CountPadding && (pool.Before != [2]int{} || pool.After != [2]int{}) {
		// Padding that counts is part of the image. Only what ceil_mode adds to it stays in the window.
		var zeros [2]int
		for axis := range 2 {
			zeros[axis] = min(pool.After[axis], window.After[axis])
			window.Before[axis], window.After[axis] = 0, window.After[axis]-zeros[axis]
		}
		x.name = w.node("Pad", []string{x.name, w.list(0, 0, pool.Before[0], pool.Before[1], 0, 0, zeros[0], zeros[1])})
		if isZeroPadding(pool) {
			return x.name
		}
	}
	return w.node("AveragePool", []string{x.name}, withWindow(window)...)
}

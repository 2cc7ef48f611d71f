package backendtest

import (
	"math"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(_ *reference, op graph.MaxPool, in []batch) formula {
		return func(n, y, x, c int) float64 {
			best := math.Inf(-1)
			under(op.Window, y, x, func(y, x, _ int) {
				if in[0].holds(y, x) {
					best = max(best, in[0].at(n, y, x, c))
				}
			})
			return best
		}
	})
	define(func(_ *reference, op graph.AvgPool, in []batch) formula { return average(op, in[0]) })
	define(func(_ *reference, _ graph.GlobalAvgPool, in []batch) formula {
		return average(graph.AvgPool{Window: graph.Window{Kernel: [2]int{in[0].H, in[0].W}}}, in[0])
	})
}

func average(op graph.AvgPool, in batch) formula {
	return func(n, y, x, c int) float64 {
		var sum, count float64
		under(op.Window, y, x, func(y, x, _ int) {
			if in.holds(y, x) {
				sum, count = sum+in.at(n, y, x, c), count+1
			} else if op.CountPadding && y < in.H+op.After[0] && x < in.W+op.After[1] {
				count++
			}
		})
		return sum / count
	}
}

package backendtest

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(_ *reference, op graph.Attention, in []batch) formula {
		qkv, width := in[0], in[0].C/3
		size, rows := width/op.Heads, map[[3]int][]float64{}
		qkv.H, qkv.W = 1, qkv.H*qkv.W
		return func(n, y, x, c int) (sum float64) {
			query := y*in[0].W + x
			row := [3]int{n, query, c / size}
			if rows[row] == nil {
				scores := make([]float64, qkv.W)
				for key := range scores {
					for i := c / size * size; i < (c/size+1)*size; i++ {
						scores[key] += qkv.at(n, 0, query, i) * qkv.at(n, 0, key, width+i) / math.Sqrt(float64(size))
					}
				}
				rows[row] = softmax(scores)
			}
			for key, weight := range rows[row] {
				sum += weight * qkv.at(n, 0, key, 2*width+c)
			}
			return sum
		}
	})
	Cases["attention with heads that share vectors"] = Case{graph.Shape{H: 3, W: 5, C: 4}, 3, func(b *Builder) {
		b.Conv(45, 1, 1).Then(graph.Attention{Heads: 3}).Conv(6, 1, 1).Then(graph.Attention{Heads: 2})
	}}
	Cases["attention with several panels"] = Case{graph.Shape{H: 1, W: 67, C: 5}, 2, func(b *Builder) {
		b.Conv(3*72, 1, 1).Then(graph.Attention{Heads: 1})
	}}
}

func softmax(scores []float64) []float64 {
	largest, total := slices.Max(scores), 0.0
	for i, score := range scores {
		scores[i] = math.Exp(score - largest)
		total += scores[i]
	}
	for i := range scores {
		scores[i] /= total
	}
	return scores
}

package backendtest

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

func init() {
	define(func(r *reference, op graph.Tokens, in []batch) formula {
		patches, positions := in[0], r.param(op.Position)
		var prefix []float64
		for _, p := range []*graph.Param{op.Class, op.Registers} {
			if p != nil {
				prefix = slices.Concat(prefix, r.param(p))
			}
		}
		grid := batch{graph.Shape{H: op.Grid[0], W: op.Grid[1], C: patches.C}, 1, positions[len(positions)-op.Grid[0]*op.Grid[1]*patches.C:]}
		return func(n, _, token, c int) float64 {
			if i := token*patches.C + c; i < len(prefix) && op.PatchPositionsOnly {
				return prefix[i]
			} else if i < len(prefix) {
				return prefix[i] + positions[i]
			}
			patch := token - len(prefix)/patches.C
			y, x := patch/patches.W, patch%patches.W
			var sum, total float64
			for i := range grid.H * grid.W {
				weight := cubic(y, patches.H, i/grid.W, grid.H) * cubic(x, patches.W, i%grid.W, grid.W)
				sum, total = sum+weight*grid.at(0, i/grid.W, i%grid.W, c), total+weight
			}
			return patches.at(n, y, x, c) + sum/total
		}
	})
	define(func(_ *reference, op graph.TokenPool, in []batch) formula {
		tokens := in[0]
		var patches []int
		for token := op.Prefix; token < tokens.W; token++ {
			rows, columns := op.CentreOf[0], op.CentreOf[1]
			if y, x := (token-op.Prefix)/max(columns, 1), (token-op.Prefix)%max(columns, 1); rows == 0 ||
				min(y, rows-1-y) >= rows/4 && min(x, columns-1-x) >= columns/4 {
				patches = append(patches, token)
			}
		}
		return func(n, _, _, place int) float64 {
			c := place % tokens.C
			var mean, variance float64
			for _, token := range patches {
				mean += tokens.at(n, 0, token, c) / float64(len(patches))
			}
			for _, token := range patches {
				variance += math.Pow(tokens.at(n, 0, token, c)-mean, 2) / float64(len(patches))
			}
			parts := []float64{math.Sqrt(variance)}
			if op.Mean {
				parts = slices.Insert(parts, 0, mean)
			}
			if op.Class {
				parts = slices.Insert(parts, 0, tokens.at(n, 0, 0, c))
			}
			return parts[place/tokens.C]
		}
	})
	Cases["tokens of another grid"] = Case{graph.Shape{H: 3, W: 5, C: 2}, 3, func(b *Builder) {
		b.Conv(11, 1, 1).Then(graph.Tokens{Class: b.Param(0, 1, 1, 1, 11), Registers: b.Param(0, 1, 1, 2, 11), Position: b.Param(0, 1, 1, 3+7*3, 11), Grid: [2]int{7, 3}})
		b.Conv(11, 1, 1).Then(graph.Tanh).Then(graph.TokenPool{Class: true, Mean: true, Prefix: 3})
	}}
	Cases["tokens with a class that has no position"] = Case{graph.Shape{H: 2, W: 3, C: 2}, 4, func(b *Builder) {
		b.Conv(32, 1, 1).Then(graph.Tokens{Class: b.Param(0, 1, 1, 1, 32), Position: b.Param(0, 1, 1, 6, 32), Grid: [2]int{2, 3}, PatchPositionsOnly: true})
		b.Residual(func() { b.Conv(96, 1, 1).Then(graph.Attention{Heads: 2}) }).Then(graph.TokenPool{Class: true})
	}}
	Cases["tokens: the class after a block, and the patches before it"] = Case{graph.Shape{H: 2, W: 3, C: 2}, 3, func(b *Builder) {
		x := b.Conv(12, 1, 1).Then(graph.Tokens{Class: b.Param(0, 1, 1, 1, 12), Position: b.Param(0, 1, 1, 7, 12), Grid: [2]int{2, 3}}).LayerNorm().Last()
		b.Residual(func() { b.Conv(36, 1, 1).Then(graph.Attention{Heads: 2}).Conv(12, 1, 1) })
		class := b.Residual(func() { b.LayerNorm().Conv(20, 1, 1).Then(graph.GELU).Conv(12, 1, 1) }).Then(graph.TokenPool{Class: true, Prefix: 1}).Last()
		b.From(x, graph.TokenPool{Mean: true, Prefix: 1}).Then(graph.Concat{}, class)
	}}
	for name, pool := range map[string]graph.TokenPool{"centre": {Mean: true, Prefix: 1, CentreOf: [2]int{5, 9}}, "deviation": {Deviation: true, Prefix: 1}} {
		Cases["tokens pooled by their "+name] = Case{graph.Shape{H: 5, W: 9, C: 2}, 3, func(b *Builder) {
			b.Conv(19, 1, 1).Then(graph.Tokens{Class: b.Param(0, 1, 1, 1, 19), Position: b.Param(0, 1, 1, 46, 19), Grid: [2]int{5, 9}}).Then(graph.Tanh).Then(pool)
		}}
	}
	Cases["tokens with no prefix"] = Case{graph.Shape{H: 4, W: 2, C: 2}, 2, func(b *Builder) {
		b.Conv(70, 1, 1).Then(graph.Tokens{Position: b.Param(0, 1, 1, 9, 70), Grid: [2]int{3, 3}}).Then(graph.Tanh).Then(graph.TokenPool{Mean: true})
	}}
}

// cubic is Keys's kernel with a = -1/2, between pixel i of n and pixel j of the m that they are made from.
// The distance counts the larger pixels.
func cubic(i, n, j, m int) float64 {
	const a = -0.5
	d := math.Abs((float64(i)+0.5)/float64(n)-(float64(j)+0.5)/float64(m)) * float64(min(n, m))
	if d <= 1 {
		return (a+2)*d*d*d - (a+3)*d*d + 1
	}
	return a * (d - 1) * math.Pow(min(d-2, 0), 2)
}

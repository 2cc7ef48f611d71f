package backendtest

import "github.com/cnn/cnn/internal/graph"

func init() {
	define(func(_ *reference, op graph.ChannelSlice, in []batch) formula {
		return func(n, y, x, c int) float64 { return in[0].at(n, y, x, op.Start+c) }
	})
	define(func(_ *reference, op graph.ChannelShuffle, in []batch) formula {
		return func(n, y, x, c int) float64 { return in[0].at(n, y, x, c%op.Groups*(in[0].C/op.Groups)+c/op.Groups) }
	})
	Cases["channel slices and a shuffle"] = Case{graph.Shape{H: 4, W: 5, C: 2}, 3, func(b *Builder) {
		x := b.Conv(37, 1, 1).Then(graph.Tanh).Last()
		right := b.Then(graph.ChannelSlice{Start: 18, End: 37}).Conv(4, 3, 1).Last()
		b.From(x, graph.ChannelSlice{Start: 0, End: 17}).Then(graph.Concat{}, right).Then(graph.ChannelShuffle{Groups: 3}).Conv(3, 1, 1)
	}}
}

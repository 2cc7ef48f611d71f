// Slices of the channels, [N,H,W,C] -> [N,H,W,End-Start], and ShuffleNet's shuffle, [N,H,W,C] -> [N,H,W,C].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func init() {
	register(emitChannelSlice)
	register(emitChannelShuffle)
}

func emitChannelSlice(e *emitter, l *layer, op graph.ChannelSlice, in []*value) *value {
	x := in[0]
	return &value{Lazy: sliceChannels(e.Builder, x.Lazy, x.shape, op.Start, l.shape), back: func(dy plan.Lazy) {
		x.addGradient(func() plan.Lazy {
			return byPixel(e.Builder, "pad channels", x.shape, func(_ *plan.Worker, dx []float32, in [2][]float32) {
				copy(dx[op.Start:], in[0])
			}, shaped{dy, l.shape})
		})
	}}
}

// sliceChannels copies the part of x that begins at a channel.
func sliceChannels(b *plan.Builder, x plan.Lazy, whole graph.Shape, start int, part graph.Shape) *plan.Tensor {
	return byPixel(b, "slice channels", part, func(_ *plan.Worker, y []float32, in [2][]float32) { copy(y, in[0][start:]) }, shaped{x, whole})
}

func emitChannelShuffle(e *emitter, l *layer, op graph.ChannelShuffle, in []*value) *value {
	shuffle := func(x plan.Lazy, groups int) plan.Lazy {
		size := l.shape.C / groups
		return byPixel(e.Builder, "shuffle channels", l.shape, func(_ *plan.Worker, y []float32, in [2][]float32) {
			for group := range groups {
				for i, value := range in[0][group*size:][:size] {
					y[i*groups+group] = value
				}
			}
		}, shaped{x, l.shape})
	}
	return &value{Lazy: shuffle(in[0].Lazy, op.Groups), back: func(dy plan.Lazy) {
		in[0].addGradient(func() plan.Lazy { return shuffle(dy, l.shape.C/op.Groups) })
	}}
}

package cpu

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// amongChannels has the layers of imported networks that work along each pixel's channels, and leaky ReLU.
func amongChannels(seed uint64) *backendtest.Builder {
	b := backendtest.Build(seed, graph.Shape{H: 9, W: 8, C: 3}).Conv(40, 3, 1)
	b.Then(graph.ChannelSlice{Start: 3, End: 39}).Conv(36, 1, 1).Then(graph.ChannelShuffle{Groups: 3}).Conv(20, 1, 1)
	b.Then(graph.LocalResponseNorm{Size: 3, Alpha: 0.5, Beta: 0.75, Bias: 1}).Conv(20, 1, 1)
	return b.Then(graph.LeakyReLU{Slope: 0.9}).Dense(12) // Rounding moves some values across a bend, so this one is slight.
}

func TestLayersAmongChannelsInNarrowPlans(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 2, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		o.CachedValues = 1
		compareBFloat16(t, amongChannels(b.Uint64()), o, "direct bf16")
	})
	eachNarrowSet(t, kernel.Int8, 2, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = amongChannels(b.Uint64())
		x := b.Random(o.Batch*b.Shape(graph.Input).Size(), 0, 1)
		want := quantise(b, o, x)
		narrow := must(newInference(b.Graph, o))
		if off := backendtest.Differs(backendtest.Run(narrow, x), want); !uses(narrow.runner, "int8") || !(off < 16.0/256) {
			t.Errorf("the plan does not use int8, or its output is off by %g", off)
		}
	})
}

package cpu

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func TestATransformerTakesTensorsOfBFloat16(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 6, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 3, W: 6, C: 3}).Conv(20, 1, 1)
		b.Then(graph.Tokens{Class: b.Param(0, 1, 1, 1, 20), Position: b.Param(0, 1, 1, 1+16, 20), Grid: [2]int{4, 4}})
		b.Residual(func() { b.Conv(60, 1, 1).Then(graph.Attention{Heads: 2}).Conv(20, 1, 1) })
		o.CachedValues = 1
		compareBFloat16(t, b.Then(graph.TokenPool{Class: true, Mean: true, Prefix: 1}).Dense(12), o, "direct bf16")
	})
}

// The exponential of such scores overflows, or vanishes for every key, unless the largest is taken off first.
func TestAttentionSurvivesLargeScores(t *testing.T) {
	b := backendtest.Build(1, graph.Shape{H: 1, W: 30, C: 12}).Then(graph.Attention{Heads: 1})
	x := b.Random(30*12, 0, 1)
	for token := range 30 {
		x[12*token], x[12*token+4] = float32(token%2*40-20), 20 // the first values of its query and its key
	}
	for _, set := range dispatch.Available() {
		got := backendtest.Run(must(newInference(b.Graph, plan.Target{Batch: 1, Threads: 2, Kernels: set})), x)
		backendtest.Near(t, set.Name, got, backendtest.Predict(b.Graph, x))
	}
}

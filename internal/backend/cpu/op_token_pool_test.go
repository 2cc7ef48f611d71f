package cpu

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
)

func TestAfterTheLastAttentionOnlyTheClassTokenIsComputed(t *testing.T) {
	const tokens, channels = 7, 32
	b := backendtest.Build(1, graph.Shape{H: 1, W: tokens, C: 3 * channels}).Then(graph.Attention{Heads: 2})
	b.Residual(func() { b.LayerNorm().Conv(channels, 1, 1) }).Then(graph.TokenPool{Class: true})
	var products float64
	for _, s := range must(newInference(b.Graph, plan.Target{Batch: 1, Threads: 1})).steps {
		if s.Algorithm == "direct" {
			products += s.Products
		}
	}
	if products != channels*channels {
		t.Errorf("the convolution makes %g multiplications, where one token needs %d", products, channels*channels)
	}
}

package kernel_test

import (
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

func (b *rig) layerNorm() *kernel.LayerNorm {
	pixels, depth := 1+b.IntN(5), (2+b.IntN(6))*b.Lanes
	channels := depth - b.IntN(b.Lanes)
	n := &kernel.LayerNorm{Pixels: pixels, Share: 1 / float32(channels), Epsilon: 0.1, Mask: make([]float32, depth)}
	for c := range channels {
		n.Mask[c] = 1
	}
	n.Out, n.X, n.DY = b.values(pixels*depth), b.values(pixels*depth), b.values(pixels*depth)
	n.Scale, n.Shift, n.ScaleGradient, n.ShiftGradient = b.values(depth), b.values(depth), b.values(depth), b.values(depth)
	return n
}

func TestLayerNorm(t *testing.T) {
	agree(t, "forward", 32*epsilon, func(b *rig) { b.LayerNorm(b.layerNorm()) })
	agree(t, "backward", 64*epsilon, func(b *rig) { b.LayerNormBackward(b.layerNorm()) })
}

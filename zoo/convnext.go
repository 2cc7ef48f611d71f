package zoo

import (
	"fmt"

	"github.com/cnn/cnn/nn"
)

// convNeXt is a ConvNeXt, whose stages double in width.
type convNeXt struct {
	depths  [4]int // blocks in each stage
	width   int    // of the first stage
	variant convNeXtVariant
}

type convNeXtVariant int

const (
	original       convNeXtVariant = iota
	version2                       // global response norm in place of layer scale
	overlapping                    // a stem of two 3x3 convolutions
	tiered                         // the same, with the first half as wide
	normBeforePool                 // the last norm
	hiddenLayer                    // in the head
)

func convNeXts() map[string]convNeXt {
	atto, nano, tiny, small := [4]int{2, 2, 6, 2}, [4]int{2, 2, 8, 2}, [4]int{3, 3, 9, 3}, [4]int{3, 3, 27, 3}
	return map[string]convNeXt{
		"convnext_atto":   {atto, 40, original},
		"convnext_femto":  {atto, 48, original},
		"convnext_pico":   {atto, 64, original},
		"convnext_nano":   {nano, 80, original},
		"convnext_tiny":   {tiny, 96, original},
		"convnext_small":  {small, 96, original},
		"convnext_base":   {small, 128, original},
		"convnext_large":  {small, 192, original},
		"convnext_xlarge": {small, 256, original},

		"convnext_atto_ols":  {atto, 40, tiered},
		"convnext_femto_ols": {atto, 48, tiered},
		"convnext_pico_ols":  {atto, 64, tiered},
		"convnext_nano_ols":  {nano, 80, overlapping},
		"convnext_tiny_hnf":  {tiny, 96, normBeforePool},
		"convnext_large_mlp": {small, 192, hiddenLayer},

		"convnextv2_atto":  {atto, 40, version2},
		"convnextv2_femto": {atto, 48, version2},
		"convnextv2_pico":  {atto, 64, version2},
		"convnextv2_nano":  {nano, 80, version2},
		"convnextv2_tiny":  {tiny, 96, version2},
		"convnextv2_base":  {small, 128, version2},
		"convnextv2_large": {small, 192, version2},
	}
}

func (convNeXt) classifier() string { return "head.fc" }

func (c convNeXt) features() nn.Layer {
	norm := nn.LayerNormOp{Epsilon: 1e-6}
	stem := []nn.Layer{patches(c.width, 4), norm}
	if first, overlaps := map[convNeXtVariant]int{overlapping: c.width, tiered: divisible(float64(c.width / 2))}[c.variant]; overlaps {
		stem = []nn.Layer{nn.Conv(first, 3, nn.Stride(2), nn.Pad(1)), nn.Conv(c.width, 3, nn.Stride(2), nn.Pad(1)), norm}
	}
	layers := []nn.Layer{numbered("stem", len(stem), func(i int) nn.Layer { return stem[i] })}
	for stage, blocks := range c.depths {
		width := c.width << stage
		block := nn.Residual(
			nn.Named("conv_dw", nn.Conv(width, 7, nn.Pad(3)).Grouped(width)), nn.Named("norm", norm),
			perceptron(width, when(c.variant == version2, nn.Named("grn", nn.GlobalResponseNorm()))),
			when(c.variant != version2, nn.Named("scale", nn.LayerScale(1e-6))),
		)
		layers = append(layers, nn.Named(fmt.Sprint("stages.", stage), nn.Sequential(
			when(stage > 0, nn.Named("downsample.0", norm), nn.Named("downsample.1", patches(width, 2))),
			numbered("blocks", blocks, func(int) nn.Layer { return block }),
		)))
	}
	if c.variant == normBeforePool {
		return nn.Sequential(append(layers, nn.Named("norm_pre", norm), nn.GlobalAvgPool())...)
	}
	return nn.Sequential(append(layers,
		nn.GlobalAvgPool(), nn.Named("head.norm", norm),
		when(c.variant == hiddenLayer, nn.Named("head.pre_logits.fc", nn.Dense(8*c.width)), nn.GELU()),
	)...)
}

// patches projects each square of side x side pixels, with no overlap.
func patches(width, side int) nn.ConvOp { return nn.Conv(width, side, nn.Stride(side), nn.Pad(0)) }

// perceptron takes each pixel or token through a hidden layer of four times its width.
func perceptron(width int, afterActivation ...nn.Layer) nn.Layer {
	return nn.Named("mlp", nn.Sequential(
		nn.Named("fc1", nn.Conv(4*width, 1)), nn.GELU(), nn.Sequential(afterActivation...), nn.Named("fc2", nn.Conv(width, 1)),
	))
}

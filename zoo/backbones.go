package zoo

import (
	"fmt"

	"github.com/cnn/cnn/nn"
)

// The networks in this file have timm's layers under timm's names, so that its weights load as they are.

// convNorm is a convolution with PyTorch's symmetric padding, and a batch norm.
func convNorm(convName, normName string, filters, kernel, stride, groups int) nn.Layer {
	conv := nn.Conv(filters, kernel, nn.Stride(stride), nn.Pad(kernel/2)).WithoutBias().Grouped(groups)
	return nn.Sequential(nn.Named(convName, conv), nn.Named(normName, nn.BatchNorm()))
}

// stage numbers its blocks from 0, and gives the stride to the first.
func stage(name string, blocks, stride int, block func(stride int) nn.Layer) nn.Layer {
	layers := make([]nn.Layer, blocks)
	for i := range layers {
		layers[i], stride = nn.Named(fmt.Sprint(i), block(stride)), 1
	}
	return nn.Named(name, nn.Sequential(layers...))
}

func resnet(branch func(width, stride int) nn.Layer, depths ...int) nn.Layer {
	layers := []nn.Layer{convNorm("conv1", "bn1", 64, 7, 2, 1), nn.ReLU(), nn.MaxPool(3, nn.Stride(2), nn.Pad(1))}
	for i, blocks := range depths {
		layers = append(layers, stage(fmt.Sprint("layer", i+1), blocks, min(i+1, 2), func(stride int) nn.Layer {
			return nn.Sequential(nn.Residual(branch(64<<i, stride)), nn.ReLU())
		}))
	}
	return nn.Sequential(append(layers, nn.GlobalAvgPool(), nn.Named("fc", nn.Dense(nn.Classes)))...)
}

func basic(width, stride int) nn.Layer {
	return nn.Sequential(convNorm("conv1", "bn1", width, 3, stride, 1), nn.ReLU(), convNorm("conv2", "bn2", width, 3, 1, 1))
}

func bottleneck(width, stride int) nn.Layer {
	return nn.Sequential(
		convNorm("conv1", "bn1", width, 1, 1, 1), nn.ReLU(),
		convNorm("conv2", "bn2", width, 3, stride, 1), nn.ReLU(),
		convNorm("conv3", "bn3", 4*width, 1, 1, 1),
	)
}

// inverted is the block of MobileNetV3 and EfficientNet: widen, filter each channel, gate, narrow.
type inverted struct {
	kernel, stride int
	wide, out      int // channels in the middle and at the end
	squeezed       int // width of the squeeze-and-excite gate; 0 for none
	activation     nn.Op
}

func (b inverted) layer(gateActivation, gate nn.Op) nn.Layer {
	return nn.Shaped(func(in nn.Shape) nn.Layer {
		se := nn.Sequential()
		if b.squeezed > 0 {
			se = nn.SqueezeExcite(b.squeezed, gateActivation, gate)
		}
		branch := nn.Sequential(
			convNorm("conv_pw", "bn1", b.wide, 1, 1, 1), b.activation,
			convNorm("conv_dw", "bn2", b.wide, b.kernel, b.stride, b.wide), b.activation,
			se, convNorm("conv_pwl", "bn3", b.out, 1, 1, 1),
		)
		if b.wide == in.C {
			branch = nn.Sequential(
				convNorm("conv_dw", "bn1", b.wide, b.kernel, b.stride, b.wide), b.activation,
				se, convNorm("conv_pw", "bn2", b.out, 1, 1, 1),
			)
		}
		if b.stride == 1 && b.out == in.C {
			return nn.Residual(branch)
		}
		return branch
	})
}

func mobilenetV3() nn.Layer {
	relu, swish := nn.ReLU(), nn.HardSwish()
	layers := []nn.Layer{convNorm("conv_stem", "bn1", 16, 3, 2, 1), swish}
	for i, blocks := range [][]inverted{
		{{3, 1, 16, 16, 0, relu}},
		{{3, 2, 64, 24, 0, relu}, {3, 1, 72, 24, 0, relu}},
		{{5, 2, 72, 40, 24, relu}, {5, 1, 120, 40, 32, relu}, {5, 1, 120, 40, 32, relu}},
		{{3, 2, 240, 80, 0, swish}, {3, 1, 200, 80, 0, swish}, {3, 1, 184, 80, 0, swish}, {3, 1, 184, 80, 0, swish}},
		{{3, 1, 480, 112, 120, swish}, {3, 1, 672, 112, 168, swish}},
		{{5, 2, 672, 160, 168, swish}, {5, 1, 960, 160, 240, swish}, {5, 1, 960, 160, 240, swish}},
	} {
		for j, block := range blocks {
			layers = append(layers, nn.Named(fmt.Sprintf("blocks.%d.%d", i, j), block.layer(relu, nn.HardSigmoid())))
		}
	}
	return nn.Sequential(append(layers,
		nn.Named("blocks.6.0", nn.Sequential(convNorm("conv", "bn1", 960, 1, 1, 1), swish)),
		nn.GlobalAvgPool(), nn.Named("conv_head", nn.Conv(1280, 1)), swish,
		nn.Named("classifier", nn.Dense(nn.Classes)),
	)...)
}

func efficientNetB0() nn.Layer {
	silu := nn.SiLU()
	layers := []nn.Layer{convNorm("conv_stem", "bn1", 32, 3, 2, 1), silu}
	for i, s := range []struct{ blocks, kernel, stride, widening, out int }{
		{1, 3, 1, 1, 16}, {2, 3, 2, 6, 24}, {2, 5, 2, 6, 40}, {3, 3, 2, 6, 80}, {3, 5, 1, 6, 112}, {4, 5, 2, 6, 192}, {1, 3, 1, 6, 320},
	} {
		layers = append(layers, stage(fmt.Sprint("blocks.", i), s.blocks, s.stride, func(stride int) nn.Layer {
			return nn.Shaped(func(in nn.Shape) nn.Layer {
				return inverted{s.kernel, stride, in.C * s.widening, s.out, in.C / 4, silu}.layer(silu, nn.Sigmoid())
			})
		}))
	}
	return nn.Sequential(append(layers,
		convNorm("conv_head", "bn2", 1280, 1, 1, 1), silu,
		nn.GlobalAvgPool(), nn.Named("classifier", nn.Dense(nn.Classes)),
	)...)
}

// vgg16 starts from He's weights: without norms, PyTorch's default fades to nothing over 16 layers.
func vgg16() nn.Layer {
	var layers []nn.Layer
	feature := func(layer nn.Layer) { layers = append(layers, nn.Named(fmt.Sprint("features.", len(layers)), layer)) }
	for i, convs := range []int{2, 2, 3, 3, 3} {
		for range convs {
			conv := nn.Conv(min(64<<i, 512), 3)
			conv.Init = nn.He
			feature(conv)
			feature(nn.ReLU())
		}
		feature(nn.MaxPool(2))
	}
	hidden := nn.DenseOp{Units: 4096, Bias: true, Init: nn.He}
	return nn.Sequential(append(layers,
		nn.Named("pre_logits.fc1", hidden), nn.ReLU(), nn.Named("pre_logits.fc2", hidden), nn.ReLU(),
		nn.Named("head.fc", nn.Dense(nn.Classes)),
	)...)
}

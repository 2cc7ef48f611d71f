package zoo

import (
	"fmt"

	"github.com/cnn/cnn/nn"
)

// resNet is a ResNet, a ResNeXt or a Wide ResNet, with or without squeeze-and-excite gates.
type resNet struct {
	depths [4]int // blocks in each stage
	block  resBlock
	stem   resStem
	gated  bool
}

// resBlock is a bottleneck of so many groups of so many channels in the first stage. The zero value
// is the basic block of two 3x3 convolutions.
type resBlock struct{ groups, width int }

type resStem struct {
	widths         [3]int // of three 3x3 convolutions; zero for the one of 7x7
	pooledShortcut bool   // a shortcut averages 2x2 pixels, where the original skips three of them
}

func resNets() map[string]resNet {
	var (
		basic, bottleneck = resBlock{}, resBlock{1, 64}

		plain = resStem{}
		c     = resStem{[3]int{32, 32, 64}, false}
		d     = resStem{[3]int{32, 32, 64}, true}
		s     = resStem{[3]int{64, 64, 128}, false}
		t     = resStem{[3]int{24, 32, 64}, true}

		of10, of18, of50    = [4]int{1, 1, 1, 1}, [4]int{2, 2, 2, 2}, [4]int{3, 4, 6, 3}
		of101, of152, of200 = [4]int{3, 4, 23, 3}, [4]int{3, 8, 36, 3}, [4]int{3, 24, 36, 3}
	)
	return map[string]resNet{
		"resnet10t":  {of10, basic, t, false},
		"resnet14t":  {of10, bottleneck, t, false},
		"resnet18":   {of18, basic, plain, false},
		"resnet18d":  {of18, basic, d, false},
		"resnet26":   {of18, bottleneck, plain, false},
		"resnet26d":  {of18, bottleneck, d, false},
		"resnet26t":  {of18, bottleneck, t, false},
		"resnet34":   {of50, basic, plain, false},
		"resnet34d":  {of50, basic, d, false},
		"resnet50":   {of50, bottleneck, plain, false},
		"resnet50c":  {of50, bottleneck, c, false},
		"resnet50d":  {of50, bottleneck, d, false},
		"resnet50s":  {of50, bottleneck, s, false},
		"resnet101":  {of101, bottleneck, plain, false},
		"resnet101c": {of101, bottleneck, c, false},
		"resnet101d": {of101, bottleneck, d, false},
		"resnet101s": {of101, bottleneck, s, false},
		"resnet152":  {of152, bottleneck, plain, false},
		"resnet152c": {of152, bottleneck, c, false},
		"resnet152d": {of152, bottleneck, d, false},
		"resnet152s": {of152, bottleneck, s, false},
		"resnet200d": {of200, bottleneck, d, false},

		"wide_resnet50_2":   {of50, resBlock{1, 128}, plain, false},
		"wide_resnet101_2":  {of101, resBlock{1, 128}, plain, false},
		"resnext50_32x4d":   {of50, resBlock{32, 4}, plain, false},
		"resnext50d_32x4d":  {of50, resBlock{32, 4}, d, false},
		"resnext101_32x4d":  {of101, resBlock{32, 4}, plain, false},
		"resnext101_32x8d":  {of101, resBlock{32, 8}, plain, false},
		"resnext101_32x16d": {of101, resBlock{32, 16}, plain, false},
		"resnext101_32x32d": {of101, resBlock{32, 32}, plain, false},
		"resnext101_64x4d":  {of101, resBlock{64, 4}, plain, false},

		"seresnet50":          {of50, bottleneck, plain, true},
		"seresnet152d":        {of152, bottleneck, d, true},
		"seresnext26d_32x4d":  {of18, resBlock{32, 4}, d, true},
		"seresnext26t_32x4d":  {of18, resBlock{32, 4}, t, true},
		"seresnext50_32x4d":   {of50, resBlock{32, 4}, plain, true},
		"seresnext101_32x4d":  {of101, resBlock{32, 4}, plain, true},
		"seresnext101_32x8d":  {of101, resBlock{32, 8}, plain, true},
		"seresnext101d_32x8d": {of101, resBlock{32, 8}, d, true},
		"seresnext101_64x4d":  {of101, resBlock{64, 4}, plain, true},
	}
}

func (resNet) classifier() string { return "fc" }

func (r resNet) features() nn.Layer {
	layers := []nn.Layer{r.stem.layer(), nn.ReLU(), nn.MaxPool(3, nn.Stride(2), nn.Pad(1))}
	for stage, blocks := range r.depths {
		layers = append(layers, numbered(fmt.Sprint("layer", stage+1), blocks, func(i int) nn.Layer {
			stride := 1
			if i == 0 && stage > 0 {
				stride = 2
			}
			return nn.Sequential(r.residual(1<<stage, stride), nn.ReLU())
		}))
	}
	return nn.Sequential(append(layers, nn.GlobalAvgPool())...)
}

func (s resStem) layer() nn.Layer {
	if s.widths[0] == 0 {
		return convNorm("conv1", "bn1", 64, 7, 2, 1)
	}
	return nn.Sequential(
		convNorm("conv1.0", "conv1.1", s.widths[0], 3, 2, 1), nn.ReLU(),
		convNorm("conv1.3", "conv1.4", s.widths[1], 3, 1, 1), nn.ReLU(),
		convNorm("conv1.6", "bn1", s.widths[2], 3, 1, 1),
	)
}

// residual is one block, scale times as wide as those of the first stage.
func (r resNet) residual(scale, stride int) nn.Layer {
	out := 64 * scale
	branch := nn.Sequential(convNorm("conv1", "bn1", out, 3, stride, 1), nn.ReLU(), convNorm("conv2", "bn2", out, 3, 1, 1))
	if width := r.block.groups * r.block.width * scale; width > 0 {
		out *= 4
		branch = nn.Sequential(
			convNorm("conv1", "bn1", width, 1, 1, 1), nn.ReLU(),
			convNorm("conv2", "bn2", width, 3, stride, r.block.groups), nn.ReLU(),
			convNorm("conv3", "bn3", out, 1, 1, 1),
		)
	}
	gate := nn.Gate(nn.GlobalAvgPool(), nn.Named("fc1", nn.Conv(out/16, 1)), nn.ReLU(), nn.Named("fc2", nn.Conv(out, 1)), nn.Sigmoid())
	branch = nn.Sequential(branch, when(r.gated, nn.Named("se", gate)))
	return nn.Shaped(func(in nn.Shape) nn.Layer {
		if !r.stem.pooledShortcut || in.C == out && stride == 1 {
			return nn.Residual(branch)
		}
		pool := nn.AvgPool(2)
		pool.Ceil = true
		return nn.Add(branch, nn.Named("downsample", nn.Sequential(when(stride > 1, pool), convNorm("1", "2", out, 1, 1, 1))))
	})
}

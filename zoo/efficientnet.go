package zoo

import (
	"slices"

	"github.com/cnn/cnn/nn"
)

// A run of blocks is {kind, repeats, kernel, stride, expansion, channels, extras}, and a member {design, width, depth, from TensorFlow}.
func efficientNets() map[string]mobile {
	v1 := design{stem: 32, head: 1280, activation: nn.SiLU(), stages: [][]blocks{
		{{separable, 1, 3, 1, 1, 16, se}},
		{{inverted, 2, 3, 2, 6, 24, se}},
		{{inverted, 2, 5, 2, 6, 40, se}},
		{{inverted, 3, 3, 2, 6, 80, se}},
		{{inverted, 3, 5, 1, 6, 112, se}},
		{{inverted, 4, 5, 2, 6, 192, se}},
		{{inverted, 1, 3, 1, 6, 320, se}},
	}}
	lite := design{stem: 32, head: 1280, activation: nn.ReLU6(), fixedStem: true, fixedHead: true, fixedEnds: true, stages: [][]blocks{
		{{separable, 1, 3, 1, 1, 16, 0}},
		{{inverted, 2, 3, 2, 6, 24, 0}},
		{{inverted, 2, 5, 2, 6, 40, 0}},
		{{inverted, 3, 3, 2, 6, 80, 0}},
		{{inverted, 3, 5, 1, 6, 112, 0}},
		{{inverted, 4, 5, 2, 6, 192, 0}},
		{{inverted, 1, 3, 1, 6, 320, 0}},
	}}
	v2 := design{stem: 32, head: 1280, activation: nn.SiLU(), roundsDown: true, stages: [][]blocks{
		{{skipped, 1, 3, 1, 1, 16, 0}},
		{{fused, 2, 3, 2, 4, 32, 0}},
		{{fused, 2, 3, 2, 4, 48, 0}},
		{{inverted, 3, 3, 2, 4, 96, se}},
		{{inverted, 5, 3, 1, 6, 112, se}},
		{{inverted, 8, 3, 2, 6, 192, se}},
	}}
	v2S := design{stem: 24, head: 1280, activation: nn.SiLU(), stages: [][]blocks{
		{{skipped, 2, 3, 1, 1, 24, 0}},
		{{fused, 4, 3, 2, 4, 48, 0}},
		{{fused, 4, 3, 2, 4, 64, 0}},
		{{inverted, 6, 3, 2, 4, 128, se}},
		{{inverted, 9, 3, 1, 6, 160, se}},
		{{inverted, 15, 3, 2, 6, 256, se}},
	}}
	v2M := design{stem: 24, head: 1280, activation: nn.SiLU(), stages: [][]blocks{
		{{skipped, 3, 3, 1, 1, 24, 0}},
		{{fused, 5, 3, 2, 4, 48, 0}},
		{{fused, 5, 3, 2, 4, 80, 0}},
		{{inverted, 7, 3, 2, 4, 160, se}},
		{{inverted, 14, 3, 1, 6, 176, se}},
		{{inverted, 18, 3, 2, 6, 304, se}},
		{{inverted, 5, 3, 1, 6, 512, se}},
	}}
	v2L := design{stem: 32, head: 1280, activation: nn.SiLU(), stages: [][]blocks{
		{{skipped, 4, 3, 1, 1, 32, 0}},
		{{fused, 7, 3, 2, 4, 64, 0}},
		{{fused, 7, 3, 2, 4, 96, 0}},
		{{inverted, 10, 3, 2, 4, 192, se}},
		{{inverted, 19, 3, 1, 6, 224, se}},
		{{inverted, 25, 3, 2, 6, 384, se}},
		{{inverted, 7, 3, 1, 6, 640, se}},
	}}
	v2XL := design{stem: 32, head: 1280, activation: nn.SiLU(), stages: [][]blocks{
		{{skipped, 4, 3, 1, 1, 32, 0}},
		{{fused, 8, 3, 2, 4, 64, 0}},
		{{fused, 8, 3, 2, 4, 96, 0}},
		{{inverted, 16, 3, 2, 4, 192, se}},
		{{inverted, 24, 3, 1, 6, 256, se}},
		{{inverted, 32, 3, 2, 6, 512, se}},
		{{inverted, 8, 3, 1, 6, 640, se}},
	}}
	rwS := v2S // timm's own variant
	rwS.head, rwS.stages = 1792, slices.Concat([][]blocks{{{fused, 2, 3, 1, 1, 24, 0}}}, v2S.stages[1:5], [][]blocks{{{inverted, 15, 3, 2, 6, 272, se}}})
	rwM := rwS
	rwM.lateDepth = 1.6
	return map[string]mobile{
		"efficientnet_b0":     {v1, 1, 1, false},
		"efficientnet_b1":     {v1, 1, 1.1, false},
		"efficientnet_b2":     {v1, 1.1, 1.2, false},
		"efficientnet_b3":     {v1, 1.2, 1.4, false},
		"efficientnet_b4":     {v1, 1.4, 1.8, false},
		"efficientnet_b5":     {v1, 1.6, 2.2, false},
		"efficientnet_lite0":  {lite, 1, 1, false},
		"efficientnetv2_rw_t": {v2S, 0.8, 0.9, false},
		"efficientnetv2_rw_s": {rwS, 1, 1, false},
		"efficientnetv2_rw_m": {rwM, 1.2, 1.2, false},

		"tf_efficientnet_b0": {v1, 1, 1, true},
		"tf_efficientnet_b1": {v1, 1, 1.1, true},
		"tf_efficientnet_b2": {v1, 1.1, 1.2, true},
		"tf_efficientnet_b3": {v1, 1.2, 1.4, true},
		"tf_efficientnet_b4": {v1, 1.4, 1.8, true},
		"tf_efficientnet_b5": {v1, 1.6, 2.2, true},
		"tf_efficientnet_b6": {v1, 1.8, 2.6, true},
		"tf_efficientnet_b7": {v1, 2, 3.1, true},
		"tf_efficientnet_b8": {v1, 2.2, 3.6, true},
		"tf_efficientnet_l2": {v1, 4.3, 5.3, true},

		"tf_efficientnet_lite0": {lite, 1, 1, true},
		"tf_efficientnet_lite1": {lite, 1, 1.1, true},
		"tf_efficientnet_lite2": {lite, 1.1, 1.2, true},
		"tf_efficientnet_lite3": {lite, 1.2, 1.4, true},
		"tf_efficientnet_lite4": {lite, 1.4, 1.8, true},

		"tf_efficientnetv2_b0": {v2, 1, 1, true},
		"tf_efficientnetv2_b1": {v2, 1, 1.1, true},
		"tf_efficientnetv2_b2": {v2, 1.1, 1.2, true},
		"tf_efficientnetv2_b3": {v2, 1.2, 1.4, true},
		"tf_efficientnetv2_s":  {v2S, 1, 1, true},
		"tf_efficientnetv2_m":  {v2M, 1, 1, true},
		"tf_efficientnetv2_l":  {v2L, 1, 1, true},
		"tf_efficientnetv2_xl": {v2XL, 1, 1, true},
	}
}

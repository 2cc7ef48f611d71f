package zoo

import (
	"slices"

	"github.com/cnn/cnn/nn"
)

// The rows read as those of [efficientNets].
func mobileNets() map[string]mobile {
	v2 := design{stem: 32, head: 1280, activation: nn.ReLU6(), stages: [][]blocks{
		{{separable, 1, 3, 1, 1, 16, 0}},
		{{inverted, 2, 3, 2, 6, 24, 0}},
		{{inverted, 3, 3, 2, 6, 32, 0}},
		{{inverted, 4, 3, 2, 6, 64, 0}},
		{{inverted, 3, 3, 1, 6, 96, 0}},
		{{inverted, 3, 3, 2, 6, 160, 0}},
		{{inverted, 1, 3, 1, 6, 320, 0}},
	}}
	v2Narrow := v2
	v2Narrow.fixedHead = true
	v2Deep := v2Narrow
	v2Deep.fixedStem, v2Deep.fixedEnds = true, true

	v3Small := design{stem: 16, head: 1024, activation: nn.HardSwish(), hardGates: true, fixedStem: true, fixedHead: true, ending: poolThenConv, stages: [][]blocks{
		{{separable, 1, 3, 2, 1, 16, se | relu}},
		{{inverted, 1, 3, 2, 4.5, 24, relu}, {inverted, 1, 3, 1, 3.67, 24, relu}},
		{{inverted, 1, 5, 2, 4, 40, se}, {inverted, 2, 5, 1, 6, 40, se}},
		{{inverted, 2, 5, 1, 3, 48, se}},
		{{inverted, 3, 5, 2, 6, 96, se}},
		{{single, 1, 1, 1, 1, 576, 0}},
	}}
	v3Large := design{stem: 16, head: 1280, activation: nn.HardSwish(), hardGates: true, fixedHead: true, ending: poolThenConv, stages: [][]blocks{
		{{separable, 1, 3, 1, 1, 16, relu}},
		{{inverted, 1, 3, 2, 4, 24, relu}, {inverted, 1, 3, 1, 3, 24, relu}},
		{{inverted, 3, 5, 2, 3, 40, se | relu}},
		{{inverted, 1, 3, 2, 6, 80, 0}, {inverted, 1, 3, 1, 2.5, 80, 0}, {inverted, 2, 3, 1, 2.3, 80, 0}},
		{{inverted, 2, 3, 1, 6, 112, se}},
		{{inverted, 3, 5, 2, 6, 160, se}},
		{{single, 1, 1, 1, 1, 960, 0}},
	}}

	v4Small := design{stem: 32, head: 1280, activation: nn.ReLU(), fixedStem: true, fixedHead: true, ending: poolThenConvNorm, stages: [][]blocks{
		{{single, 1, 3, 2, 1, 32, 0}, {single, 1, 1, 1, 1, 32, 0}},
		{{single, 1, 3, 2, 1, 96, 0}, {single, 1, 1, 1, 1, 64, 0}},
		{{universal, 1, 5, 2, 3, 96, start5}, {universal, 4, 3, 1, 2, 96, 0}, {universal, 1, 0, 1, 4, 96, start3}},
		{
			{universal, 1, 3, 2, 6, 128, start3}, {universal, 1, 5, 1, 4, 128, start5}, {universal, 1, 5, 1, 4, 128, 0},
			{universal, 1, 5, 1, 3, 128, 0}, {universal, 2, 3, 1, 4, 128, 0},
		},
		{{single, 1, 1, 1, 1, 960, 0}},
	}}
	v4Medium := design{stem: 32, head: 1280, activation: nn.ReLU(), fixedStem: true, fixedHead: true, ending: poolThenConvNorm, stages: [][]blocks{
		{{fused, 1, 3, 2, 4, 48, 0}},
		{{universal, 1, 5, 2, 4, 80, start3}, {universal, 1, 3, 1, 2, 80, start3}},
		{
			{universal, 1, 5, 2, 6, 160, start3}, {universal, 2, 3, 1, 4, 160, start3}, {universal, 1, 5, 1, 4, 160, start3},
			{universal, 1, 3, 1, 4, 160, start3}, {universal, 1, 0, 1, 4, 160, start3}, {universal, 1, 0, 1, 2, 160, 0},
			{universal, 1, 0, 1, 4, 160, start3},
		},
		{
			{universal, 1, 5, 2, 6, 256, start5}, {universal, 1, 5, 1, 4, 256, start5}, {universal, 2, 5, 1, 4, 256, start3},
			{universal, 1, 0, 1, 4, 256, 0}, {universal, 1, 0, 1, 4, 256, start3}, {universal, 1, 5, 1, 2, 256, start3},
			{universal, 1, 5, 1, 4, 256, start5}, {universal, 2, 0, 1, 4, 256, 0}, {universal, 1, 0, 1, 2, 256, start5},
		},
		{{single, 1, 1, 1, 1, 960, 0}},
	}}
	v4Large := design{stem: 24, head: 1280, activation: nn.ReLU(), fixedStem: true, fixedHead: true, ending: poolThenConvNorm, stages: [][]blocks{
		{{fused, 1, 3, 2, 4, 48, 0}},
		{{universal, 1, 5, 2, 4, 96, start3}, {universal, 1, 3, 1, 4, 96, start3}},
		{
			{universal, 1, 5, 2, 4, 192, start3}, {universal, 3, 3, 1, 4, 192, start3}, {universal, 1, 5, 1, 4, 192, start3},
			{universal, 5, 3, 1, 4, 192, start5}, {universal, 1, 0, 1, 4, 192, start3},
		},
		{
			{universal, 4, 5, 2, 4, 512, start5}, {universal, 1, 0, 1, 4, 512, start5}, {universal, 1, 3, 1, 4, 512, start5},
			{universal, 2, 0, 1, 4, 512, start5}, {universal, 1, 3, 1, 4, 512, start5}, {universal, 1, 5, 1, 4, 512, start5},
			{universal, 3, 0, 1, 4, 512, start5},
		},
		{{single, 1, 1, 1, 1, 960, 0}},
	}}
	return map[string]mobile{
		"mobilenetv2_050":  {v2Narrow, 0.5, 1, false},
		"mobilenetv2_100":  {v2, 1, 1, false},
		"mobilenetv2_140":  {v2, 1.4, 1, false},
		"mobilenetv2_110d": {v2Deep, 1.1, 1.2, false},
		"mobilenetv2_120d": {v2Deep, 1.2, 1.4, false},

		"mobilenetv3_small_050":  {v3Small, 0.5, 1, false},
		"mobilenetv3_small_075":  {v3Small, 0.75, 1, false},
		"mobilenetv3_small_100":  {v3Small, 1, 1, false},
		"mobilenetv3_large_100":  {v3Large, 1, 1, false},
		"mobilenetv3_large_150d": {v3Large, 1.5, 1.2, false},

		"tf_mobilenetv3_small_075":         {v3Small, 0.75, 1, true},
		"tf_mobilenetv3_small_100":         {v3Small, 1, 1, true},
		"tf_mobilenetv3_small_minimal_100": {minimal(v3Small), 1, 1, true},
		"tf_mobilenetv3_large_075":         {v3Large, 0.75, 1, true},
		"tf_mobilenetv3_large_100":         {v3Large, 1, 1, true},
		"tf_mobilenetv3_large_minimal_100": {minimal(v3Large), 1, 1, true},

		"mobilenetv4_conv_small_050": {v4Small, 0.5, 1, false},
		"mobilenetv4_conv_small":     {v4Small, 1, 1, false},
		"mobilenetv4_conv_medium":    {v4Medium, 1, 1, false},
		"mobilenetv4_conv_large":     {v4Large, 1, 1, false},
	}
}

// minimal is a MobileNetV3 with no gates, hard swish or 5x5 kernels.
func minimal(d design) design {
	d.activation, d.stages = nn.ReLU(), slices.Clone(d.stages)
	for i := range d.stages {
		d.stages[i] = slices.Clone(d.stages[i])
		for j := range d.stages[i] {
			run := &d.stages[i][j]
			run.kernel, run.with = min(run.kernel, 3), 0
		}
	}
	return d
}

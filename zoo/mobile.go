package zoo

import (
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/nn"
)

// mobile is an EfficientNet or a MobileNet: a base design, made wider and deeper. The two families
// are built from the same blocks.
type mobile struct {
	design
	width, depth float64 // multiply the design's channels and blocks
	tensorFlow   bool    // the weights were ported from it, and need its padding and its norms' epsilon
}

type design struct {
	stem, head int // channels
	activation nn.Op
	stages     [][]blocks
	ending     ending
	hardGates  bool // MobileNetV3's: ReLU and hard sigmoid, and a quarter of the widened channels

	// What scaling leaves alone, and how it rounds.
	fixedStem, fixedHead bool
	fixedEnds            bool    // the depth of the first stage and the last
	lateDepth            float64 // in place of the depth, from the fifth stage on
	roundsDown           bool    // to the nearest multiple of 8, even if that loses a tenth
}

// blocks is a run of like blocks, of which only the first has the stride.
type blocks struct {
	kind                    blockKind
	repeats, kernel, stride int
	expansion               float64 // of the channels in the middle
	out                     int
	with                    extras
}

type blockKind int

const (
	single    blockKind = iota // one convolution
	skipped                    // one convolution, with a shortcut
	separable                  // depthwise, then 1x1
	inverted                   // 1x1 to widen, depthwise, 1x1 to narrow
	fused                      // one full convolution to widen, 1x1 to narrow
	universal                  // inverted, with a depthwise before it; either depthwise may be missing
)

type extras int

const (
	se     extras = 1 << iota // a squeeze-and-excite gate
	relu                      // in place of the design's activation
	start3                    // a universal block's first depthwise is 3x3
	start5                    // or 5x5
)

// ending is the order of the last 1x1 convolution and the pool.
type ending int

const (
	convThenPool ending = iota
	poolThenConv
	poolThenConvNorm
)

func (mobile) classifier() string { return "classifier" }

func (m mobile) features() nn.Layer {
	stem, head := m.widened(m.stem, m.fixedStem), m.widened(m.head, m.fixedHead)
	layers := []nn.Layer{m.convNorm("conv_stem", "bn1", stem, 3, 2, 1), m.activation}
	for i := range m.stages {
		stage := m.stage(i)
		layers = append(layers, numbered(fmt.Sprint("blocks.", i), len(stage), func(j int) nn.Layer {
			return nn.Shaped(func(in nn.Shape) nn.Layer { return m.block(stage[j], in.C) })
		}))
	}
	switch m.ending {
	case convThenPool:
		layers = append(layers, m.convNorm("conv_head", "bn2", head, 1, 1, 1), m.activation, nn.GlobalAvgPool())
	case poolThenConv:
		layers = append(layers, nn.GlobalAvgPool(), nn.Named("conv_head", nn.Conv(head, 1)), m.activation)
	case poolThenConvNorm:
		layers = append(layers, nn.GlobalAvgPool(), m.convNorm("conv_head", "norm_head", head, 1, 1, 1), m.activation)
	}
	return nn.Sequential(layers...)
}

func (m mobile) widened(channels int, fixed bool) int {
	switch {
	case fixed:
		return channels
	case m.roundsDown:
		return nearestEight(float64(channels) * m.width)
	}
	return divisible(float64(channels) * m.width)
}

// stage lists a stage's blocks one by one. Its depth is scaled as a whole, and shared among its runs from the last.
func (m mobile) stage(i int) (each []blocks) {
	depth := m.depth
	if m.fixedEnds && (i == 0 || i == len(m.stages)-1) {
		depth = 1
	} else if m.lateDepth > 0 && i >= 4 {
		depth = m.lateDepth
	}
	var designed float64
	for _, run := range m.stages[i] {
		designed += float64(run.repeats)
	}
	scaled := math.Ceil(designed * depth)
	for _, run := range slices.Backward(m.stages[i]) {
		share := max(1, math.RoundToEven(float64(run.repeats)/designed*scaled))
		designed, scaled = designed-float64(run.repeats), scaled-share
		each = append(slices.Repeat([]blocks{run}, int(share)), each...)
	}
	for j := 1; j < len(each); j++ {
		each[j].stride = 1
	}
	return each
}

func (m mobile) block(b blocks, in int) nn.Layer {
	activation, wide, out := m.activation, divisible(float64(in)*b.expansion), m.widened(b.out, false)
	if b.with&relu != 0 {
		activation = nn.ReLU()
	}
	gate := nn.SqueezeExcite(in/4, activation, nn.Sigmoid())
	if m.hardGates {
		gate = nn.SqueezeExcite(divisible(float64(wide)/4), nn.ReLU(), nn.HardSigmoid())
	}
	gate = when(b.with&se != 0, gate)

	var branch nn.Layer
	switch b.kind {
	case single, skipped:
		branch = nn.Sequential(m.convNorm("conv", "bn1", out, b.kernel, b.stride, 1), activation)
	case separable:
		branch = nn.Sequential(
			m.convNorm("conv_dw", "bn1", in, b.kernel, b.stride, in), activation,
			gate, m.convNorm("conv_pw", "bn2", out, 1, 1, 1),
		)
	case inverted:
		branch = nn.Sequential(
			m.convNorm("conv_pw", "bn1", wide, 1, 1, 1), activation,
			m.convNorm("conv_dw", "bn2", wide, b.kernel, b.stride, wide), activation,
			gate, m.convNorm("conv_pwl", "bn3", out, 1, 1, 1),
		)
	case fused:
		branch = nn.Sequential(m.convNorm("conv_exp", "bn1", wide, b.kernel, b.stride, 1), activation, m.convNorm("conv_pwl", "bn2", out, 1, 1, 1))
	case universal:
		start := map[extras]int{start3: 3, start5: 5}[b.with]
		branch = nn.Sequential(
			when(start > 0, m.convNorm("dw_start.conv", "dw_start.bn", in, start, 1, in)),
			m.convNorm("pw_exp.conv", "pw_exp.bn", wide, 1, 1, 1), activation,
			when(b.kernel > 0, m.convNorm("dw_mid.conv", "dw_mid.bn", wide, b.kernel, b.stride, wide), activation),
			m.convNorm("pw_proj.conv", "pw_proj.bn", out, 1, 1, 1),
		)
	}
	if b.kind != single && b.stride == 1 && in == out {
		return nn.Residual(branch)
	}
	return branch
}

func (m mobile) convNorm(convName, normName string, filters, kernel, stride, groups int) nn.Layer {
	if !m.tensorFlow {
		return convNorm(convName, normName, filters, kernel, stride, groups)
	}
	conv := nn.Conv(filters, kernel, nn.Stride(stride), nn.PadSame()).WithoutBias().Grouped(groups)
	return nn.Sequential(nn.Named(convName, conv), nn.Named(normName, nn.BatchNormOp{Epsilon: 1e-3}))
}

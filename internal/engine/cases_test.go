package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

// cases is the table that every back end must pass. Most start with a convolution, whose gradient
// checks the input gradient of what follows.
var cases = map[string]struct {
	in     Shape
	images int
	layers func(b *builder)
}{
	"lenet": {Shape{14, 14, 1}, 5, func(b *builder) {
		b.conv(6, 5, 1).then(ReLU).then(MaxPool{Window: square(2, 2, 0)}).grouped(16, 1, square(3, 1, 0)).then(Tanh).
			then(MaxPool{Window: square(2, 2, 0)}).then(Flatten{}).then(Dropout{}).dense(21).then(Sigmoid).dense(10)
	}},
	"same padding at the bottom and right": {Shape{10, 13, 3}, 3, func(b *builder) {
		b.conv(4, 1, 1).grouped(7, 1, Window{Kernel: [2]int{5, 2}, Stride: [2]int{2, 2}, Before: [2]int{1, 0}, After: [2]int{2, 1}})
	}},
	"winograd 3x3":               {Shape{17, 23, 3}, 3, func(b *builder) { b.conv(37, 1, 1).conv(70, 3, 1).norm().then(SiLU).conv(33, 3, 1) }},
	"winograd 5x5":               {Shape{22, 31, 3}, 2, func(b *builder) { b.conv(16, 5, 1).norm().then(Tanh).conv(16, 5, 1).grouped(20, 1, square(5, 1, 0)) }},
	"winograd with a stride":     {Shape{59, 61, 3}, 2, func(b *builder) { b.conv(80, 7, 2).norm().then(ReLU).conv(32, 1, 1).conv(20, 5, 2) }},
	"winograd 3x3 with a stride": {Shape{27, 28, 2}, 10, func(b *builder) { b.conv(48, 1, 1).conv(130, 3, 2) }},
	"winograd, many small":       {Shape{7, 7, 2}, 9, func(b *builder) { b.conv(140, 1, 1).conv(72, 3, 1) }},
	"winograd, many channels":    {Shape{9, 6, 2}, 7, func(b *builder) { b.conv(270, 1, 1).conv(330, 3, 1).norm() }},
	"deep product":               {Shape{3, 3, 2}, 4, func(b *builder) { b.conv(300, 1, 1).conv(130, 3, 2).then(ReLU6).dense(70) }},
	"large stride":               {Shape{11, 9, 2}, 2, func(b *builder) { b.conv(5, 1, 1).grouped(9, 1, square(2, 4, 3)) }},
	"every tap in the padding":   {Shape{1, 1, 1}, 2, func(b *builder) { b.conv(2, 1, 1).grouped(2, 1, square(1, 2, 1)) }},
	"norm of the input":          {Shape{5, 4, 3}, 4, func(b *builder) { b.norm().then(HardSwish).grouped(3, 3, square(3, 1, 1)) }},
	"norm with scales of both signs before a pool": {Shape{9, 8, 3}, 4, func(b *builder) {
		norm := b.conv(19, 3, 1).newNorm()
		norm.Scale = b.param(0, 1, 19)
		b.then(norm).then(Tanh).then(MaxPool{Window: square(3, 2, 1)}).norm().then(MaxPool{Window: square(2, 2, 0)})
	}},
	"fixed statistics": {Shape{5, 4, 3}, 4, func(b *builder) {
		norm := b.conv(9, 3, 1).newNorm()
		norm.FixedStatistics = true
		b.then(norm).then(ReLU)
	}},
	"residual": {Shape{12, 12, 3}, 3, func(b *builder) {
		b.conv(24, 3, 1).norm().then(ReLU).then(MaxPool{Window: square(3, 2, 1)})
		b.residual(func() { b.conv(24, 3, 1).norm().then(ReLU).conv(24, 3, 1).norm() }).then(ReLU)
		b.residual(func() { b.conv(40, 3, 2).norm().then(ReLU).conv(40, 3, 1).norm() }).then(ReLU).then(GlobalAvgPool{}).dense(5)
	}},
	"inverted residual": {Shape{9, 9, 3}, 3, func(b *builder) {
		b.conv(12, 3, 1).residual(func() {
			b.conv(40, 1, 1).norm().then(HardSwish).grouped(40, 40, square(5, 1, 2)).norm().then(HardSwish).excite(7).conv(12, 1, 1).norm()
		}).grouped(12, 12, square(3, 2, 1))
	}},
	"made in the reader's band": {Shape{23, 19, 3}, 3, func(b *builder) {
		b.conv(70, 1, 1).norm().then(HardSwish).grouped(70, 70, square(3, 2, 1)).conv(90, 2, 1).then(ReLU).then(MaxPool{Window: square(3, 2, 1)})
	}},
	"bottlenecks": {Shape{6, 5, 3}, 3, func(b *builder) {
		b.conv(32, 1, 1).then(ReLU)
		for range 3 {
			b.residual(func() { b.conv(300, 1, 1).norm().then(SiLU).conv(64, 3, 1).then(ReLU).conv(80, 1, 1).norm() }).then(ReLU)
		}
	}},
	"pixels that share a vector": {Shape{30, 28, 1}, 3, func(b *builder) {
		b.conv(4, 5, 1).then(ReLU).then(MaxPool{Window: square(2, 2, 0)}).conv(3, 3, 1).norm().then(AvgPool{Window: square(3, 2, 1)})
	}},
	"frozen below and between": {Shape{16, 16, 3}, 3, func(b *builder) {
		b.freeze = true
		b.conv(32, 3, 1).norm().then(ReLU).residual(func() { b.conv(32, 3, 1).norm() }).then(SiLU)
		b.freeze = false
		b.conv(32, 1, 1)
		b.freeze = true
		b.conv(32, 3, 1).norm().then(Tanh).dense(3)
	}},
	"flatten that moves": {Shape{3, 4, 2}, 6, func(b *builder) { b.conv(5, 1, 1).then(Flatten{}).norm().dense(4) }},
	"zero padding":       {Shape{4, 5, 2}, 2, func(b *builder) { b.conv(3, 1, 1).then(AvgPool{Window: square(1, 1, 2), CountPadding: true}) }},
	"unused and twice used": {Shape{4, 4, 2}, 2, func(b *builder) {
		x := b.conv(3, 1, 1).Output()
		b.conv(4, 3, 1).from(x, Add{}, x)
	}},
	"custom": {Shape{4, 3, 2}, 3, func(b *builder) {
		s := b.conv(5, 3, 1).shape()
		b.then(Custom{s, []*Param{b.param(1, 0.3, 5)}, func() (Function, error) { return squarer(s), nil }}).dense(2)
	}},
}

func TestTheCasesReachEveryAlgorithm(t *testing.T) {
	for _, set := range kernel.Available() {
		var used []string
		for _, c := range cases {
			b := build(1, c.in)
			c.layers(b)
			for _, s := range must(NewTraining(b.Graph, Options{Batch: c.images, Threads: 2, kernels: set})).steps {
				used = append(used, s.pass+" "+s.algorithm)
			}
		}
		for _, want := range [][2]string{
			{"forward Winograd", ",3)"}, {"backward Winograd", ",3)"}, {"backward Winograd", ",3) weight gradient"},
			{"forward Winograd", ",5)"}, {"backward Winograd", ",5)"}, {"backward Winograd", ",5) weight gradient"},
			{"forward Winograd", ",2)"}, {"forward Winograd", ",4)"}, {"backward Winograd", ",4) weight gradient"},
			{"backward", "transform tiles"}, {"forward", "depthwise"}, {"backward", "direct"}, {"backward", "direct weight gradient"},
		} {
			if !slices.ContainsFunc(used, func(s string) bool { return strings.HasPrefix(s, want[0]) && strings.HasSuffix(s, want[1]) }) {
				t.Errorf("no case uses %v on %s", want, set.Name)
			}
		}
	}
}

package backendtest

import "github.com/cnn/cnn/internal/graph"

// Case is a network that is checked against the reference, in its outputs and in every gradient.
type Case struct {
	In     graph.Shape
	Images int
	Layers func(b *Builder)
}

// Cases is the table that every back end must pass; an operation's own file may add to it. Most start
// with a convolution, whose gradient checks the input gradient of what follows.
var Cases = map[string]Case{
	"lenet": {graph.Shape{H: 14, W: 14, C: 1}, 5, func(b *Builder) {
		b.Conv(6, 5, 1).Then(graph.ReLU).Then(graph.MaxPool{Window: Square(2, 2, 0)}).Grouped(16, 1, Square(3, 1, 0)).Then(graph.Tanh).
			Then(graph.MaxPool{Window: Square(2, 2, 0)}).Then(graph.Flatten{}).Then(graph.Dropout{}).Dense(21).Then(graph.Sigmoid).Dense(10)
	}},
	"same padding at the bottom and right": {graph.Shape{H: 10, W: 13, C: 3}, 3, func(b *Builder) {
		b.Conv(4, 1, 1).Grouped(7, 1, graph.Window{Kernel: [2]int{5, 2}, Stride: [2]int{2, 2}, Before: [2]int{1, 0}, After: [2]int{2, 1}})
	}},
	"winograd 3x3": {graph.Shape{H: 17, W: 23, C: 3}, 3, func(b *Builder) { b.Conv(37, 1, 1).Conv(70, 3, 1).Norm().Then(graph.SiLU).Conv(33, 3, 1) }},
	"winograd 5x5": {graph.Shape{H: 22, W: 31, C: 3}, 2, func(b *Builder) {
		b.Conv(16, 5, 1).Norm().Then(graph.Tanh).Conv(16, 5, 1).Grouped(20, 1, Square(5, 1, 0))
	}},
	"winograd with a stride":     {graph.Shape{H: 59, W: 61, C: 3}, 2, func(b *Builder) { b.Conv(80, 7, 2).Norm().Then(graph.ReLU).Conv(32, 1, 1).Conv(20, 5, 2) }},
	"winograd 3x3 with a stride": {graph.Shape{H: 27, W: 28, C: 2}, 10, func(b *Builder) { b.Conv(48, 1, 1).Conv(130, 3, 2) }},
	"winograd, many small":       {graph.Shape{H: 7, W: 7, C: 2}, 9, func(b *Builder) { b.Conv(140, 1, 1).Conv(72, 3, 1) }},
	"winograd, many channels":    {graph.Shape{H: 9, W: 6, C: 2}, 7, func(b *Builder) { b.Conv(270, 1, 1).Conv(330, 3, 1).Norm() }},
	"deep product":               {graph.Shape{H: 3, W: 3, C: 2}, 4, func(b *Builder) { b.Conv(300, 1, 1).Conv(130, 3, 2).Then(graph.ReLU6).Dense(70) }},
	"large stride":               {graph.Shape{H: 11, W: 9, C: 2}, 2, func(b *Builder) { b.Conv(5, 1, 1).Grouped(9, 1, Square(2, 4, 3)) }},
	"every tap in the padding":   {graph.Shape{H: 1, W: 1, C: 1}, 2, func(b *Builder) { b.Conv(2, 1, 1).Grouped(2, 1, Square(1, 2, 1)) }},
	"norm of the input":          {graph.Shape{H: 5, W: 4, C: 3}, 4, func(b *Builder) { b.Norm().Then(graph.HardSwish).Grouped(3, 3, Square(3, 1, 1)) }},
	"norm with scales of both signs before a pool": {graph.Shape{H: 9, W: 8, C: 3}, 4, func(b *Builder) {
		norm := b.Conv(19, 3, 1).NewNorm()
		norm.Scale = b.Param(0, 1, 19)
		b.Then(norm).Then(graph.Tanh).Then(graph.MaxPool{Window: Square(3, 2, 1)}).Norm().Then(graph.MaxPool{Window: Square(2, 2, 0)})
	}},
	"fixed statistics": {graph.Shape{H: 5, W: 4, C: 3}, 4, func(b *Builder) {
		norm := b.Conv(9, 3, 1).NewNorm()
		norm.FixedStatistics = true
		b.Then(norm).Then(graph.ReLU)
	}},
	"residual": {graph.Shape{H: 12, W: 12, C: 3}, 3, func(b *Builder) {
		b.Conv(24, 3, 1).Norm().Then(graph.ReLU).Then(graph.MaxPool{Window: Square(3, 2, 1)})
		b.Residual(func() { b.Conv(24, 3, 1).Norm().Then(graph.ReLU).Conv(24, 3, 1).Norm() }).Then(graph.ReLU)
		b.Residual(func() { b.Conv(40, 3, 2).Norm().Then(graph.ReLU).Conv(40, 3, 1).Norm() }).Then(graph.ReLU).Then(graph.GlobalAvgPool{}).Dense(5)
	}},
	"inverted residual": {graph.Shape{H: 9, W: 9, C: 3}, 3, func(b *Builder) {
		b.Conv(12, 3, 1).Residual(func() {
			b.Conv(40, 1, 1).Norm().Then(graph.HardSwish).Grouped(40, 40, Square(5, 1, 2)).Norm().Then(graph.HardSwish).Excite(7).Conv(12, 1, 1).Norm()
		}).Grouped(12, 12, Square(3, 2, 1))
	}},
	"made in the reader's band": {graph.Shape{H: 23, W: 19, C: 3}, 3, func(b *Builder) {
		b.Conv(70, 1, 1).Norm().Then(graph.HardSwish).Grouped(70, 70, Square(3, 2, 1)).Conv(90, 2, 1).Then(graph.ReLU).Then(graph.MaxPool{Window: Square(3, 2, 1)})
	}},
	"depthwise 7x7": {graph.Shape{H: 9, W: 14, C: 3}, 2, func(b *Builder) {
		b.Conv(36, 1, 1).Residual(func() { b.Grouped(36, 36, Square(7, 1, 3)) }).Grouped(36, 36, Square(7, 1, 3)).Conv(3, 1, 1)
	}},
	"bottlenecks": {graph.Shape{H: 6, W: 5, C: 3}, 3, func(b *Builder) {
		b.Conv(32, 1, 1).Then(graph.ReLU)
		for range 3 {
			b.Residual(func() {
				b.Conv(300, 1, 1).Norm().Then(graph.SiLU).Conv(64, 3, 1).Then(graph.ReLU).Conv(80, 1, 1).Norm()
			}).Then(graph.ReLU)
		}
	}},
	"pixels that share a vector": {graph.Shape{H: 30, W: 28, C: 1}, 3, func(b *Builder) {
		b.Conv(4, 5, 1).Then(graph.ReLU).Then(graph.MaxPool{Window: Square(2, 2, 0)}).Conv(3, 3, 1).Norm().Then(graph.AvgPool{Window: Square(3, 2, 1)})
	}},
	"frozen below and between": {graph.Shape{H: 16, W: 16, C: 3}, 3, func(b *Builder) {
		b.Freeze = true
		b.Conv(32, 3, 1).Norm().Then(graph.ReLU).Residual(func() { b.Conv(32, 3, 1).Norm() }).Then(graph.SiLU)
		b.Freeze = false
		b.Conv(32, 1, 1)
		b.Freeze = true
		b.Conv(32, 3, 1).Norm().Then(graph.Tanh).Dense(3)
	}},
	"zero padding": {graph.Shape{H: 4, W: 5, C: 2}, 2, func(b *Builder) { b.Conv(3, 1, 1).Then(graph.AvgPool{Window: Square(1, 1, 2), CountPadding: true}) }},
	"unused and twice used": {graph.Shape{H: 4, W: 4, C: 2}, 2, func(b *Builder) {
		x := b.Conv(3, 1, 1).Last()
		b.Conv(4, 3, 1).From(x, graph.Add{}, x)
	}},
}

package backendtest

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/cnn/cnn/internal/graph"
)

// Builder makes graphs with seeded random weights. Each method adds to the last value.
type Builder struct {
	*graph.Graph
	*rand.Rand
	Freeze bool // the parameters made from now on
}

// Build starts a graph.
func Build(seed uint64, in graph.Shape) *Builder {
	g, err := graph.New(in)
	if err != nil {
		panic(err)
	}
	return &Builder{Graph: g, Rand: rand.New(rand.NewPCG(seed, 7))}
}

// LastShape is the shape of the last value.
func (b *Builder) LastShape() graph.Shape { return b.Shape(b.Last()) }

// Random draws values from a normal distribution.
func (b *Builder) Random(n int, mean, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(mean + deviation*b.NormFloat64())
	}
	return values
}

// Param draws a parameter.
func (b *Builder) Param(mean, deviation float64, dims ...int) *graph.Param {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return &graph.Param{Name: fmt.Sprint("layer ", len(b.Nodes), " ", dims), Dims: dims, Data: b.Random(size, mean, deviation), Frozen: b.Freeze}
}

// Then adds an operation on the last value and any others.
func (b *Builder) Then(op graph.Op, others ...graph.Value) *Builder {
	return b.From(b.Last(), op, others...)
}

// From adds an operation on the given values.
func (b *Builder) From(first graph.Value, op graph.Op, others ...graph.Value) *Builder {
	if _, err := b.Add(fmt.Sprintf("%d %T %v", len(b.Nodes), op, b.Shape(first)), op, append([]graph.Value{first}, others...)...); err != nil {
		panic(err)
	}
	return b
}

// Square is a window that is the same along both axes.
func Square(kernel, stride, padding int) graph.Window {
	return graph.Window{Kernel: [2]int{kernel, kernel}, Stride: [2]int{stride, stride}, Before: [2]int{padding, padding}, After: [2]int{padding, padding}}
}

// NewConv draws a convolution with a bias.
func (b *Builder) NewConv(in, out, groups int, w graph.Window) graph.Conv {
	fanIn := in / groups * w.Kernel[0] * w.Kernel[1]
	return graph.Conv{Window: w, Groups: groups, Weight: b.Param(0, 1/math.Sqrt(float64(fanIn)), out, in/groups, w.Kernel[0], w.Kernel[1]), Bias: b.Param(0, 0.3, out)}
}

// Grouped adds a convolution of any kind.
func (b *Builder) Grouped(out, groups int, w graph.Window) *Builder {
	return b.Then(b.NewConv(b.LastShape().C, out, groups, w))
}

// Conv adds a plain, padded convolution.
func (b *Builder) Conv(out, kernel, stride int) *Builder {
	return b.Grouped(out, 1, Square(kernel, stride, kernel/2))
}

// Dense adds a dense layer.
func (b *Builder) Dense(out int) *Builder {
	in := b.LastShape().Size()
	return b.Then(graph.Dense{Weight: b.Param(0, 1/math.Sqrt(float64(in)), out, in), Bias: b.Param(0, 0.3, out)})
}

// NewNorm draws a batch norm for the last value.
func (b *Builder) NewNorm() graph.BatchNorm {
	c := b.LastShape().C
	return graph.BatchNorm{Scale: b.Param(1, 0.2, c), Shift: b.Param(0, 0.3, c), Mean: b.Param(0, 0.3, c), Variance: b.Param(1, 0.1, c), Epsilon: 1e-3}
}

// Norm adds a batch norm.
func (b *Builder) Norm() *Builder { return b.Then(b.NewNorm()) }

// Residual adds branch's result to its input, which is first projected if the shapes differ.
func (b *Builder) Residual(branch func()) *Builder {
	skip := b.Last()
	branch()
	if end, in, out := b.Last(), b.Shape(skip), b.LastShape(); in != out {
		return b.From(skip, b.NewConv(in.C, out.C, 1, Square(1, (in.H+out.H-1)/out.H, 0))).Norm().Then(graph.Add{}, end)
	}
	return b.Then(graph.Add{}, skip)
}

// Excite adds a squeeze-and-excitation block.
func (b *Builder) Excite(hidden int) *Builder {
	x := b.Last()
	b.Then(graph.GlobalAvgPool{}).Conv(hidden, 1, 1).Then(graph.ReLU).Conv(b.Shape(x).C, 1, 1).Then(graph.HardSigmoid)
	return b.From(x, graph.Multiply{}, b.Last())
}

// Pick chooses at random.
func (b *Builder) Pick(choices ...int) int { return choices[b.IntN(len(choices))] }

// Window is a random one that fits the last value.
func (b *Builder) Window(dilate bool) (w graph.Window) {
	for axis, size := range [2]int{b.LastShape().H, b.LastShape().W} {
		w.Kernel[axis], w.Stride[axis] = 1+b.IntN(min(size, 4)), b.Pick(1, 1, 2, 3)
		w.Before[axis], w.After[axis] = b.IntN(w.Kernel[axis]), b.IntN(w.Kernel[axis])
		if dilate && size > 2*w.Kernel[axis] {
			w.Dilation[axis], w.Before[axis] = b.Pick(1, 2), b.IntN(w.Kernel[axis]+2)
		}
	}
	return w
}

// Anything adds a random layer or block.
func (b *Builder) Anything() {
	x, c, channels := b.Last(), b.LastShape().C, b.Pick(2, 5, 16, 20, 36, 70)
	[]func(){
		func() { b.Grouped(channels, 1, b.Window(true)) },
		func() { b.Conv(channels, b.Pick(1, 3, 5), 1) },
		func() { b.Grouped(c*b.Pick(1, 1, 2), c, b.Window(true)) },
		func() { b.Conv(32, 1, 1).Grouped(b.Pick(32, 64), b.Pick(2, 4, 16), b.Window(false)) },
		func() { b.Norm() },
		func() { b.Then(graph.Activation(b.IntN(int(graph.Activations)))) },
		func() { b.Then(graph.MaxPool{Window: b.Window(false), Ceil: b.IntN(2) == 0}) },
		func() {
			b.Then(graph.AvgPool{Window: b.Window(false), Ceil: b.IntN(2) == 0, CountPadding: b.IntN(2) == 0})
		},
		func() { b.Residual(func() { b.Conv(c, 3, 1).Norm() }).Then(graph.SiLU) },
		func() { b.Conv(channels, 1, 1).Then(graph.Concat{}, x, b.Last()) },
		func() { b.Excite(3) },
		func() { b.Conv(c, 1, 1).Then(graph.Tanh).Then(graph.Multiply{}, x) },
	}[b.IntN(12)]()
}

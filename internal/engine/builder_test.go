package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// builder makes graphs with seeded random weights. Each method adds to the last value.
type builder struct {
	*Graph
	*rand.Rand
	freeze bool // the parameters made from now on
}

func build(seed uint64, in Shape) *builder {
	g, err := NewGraph(in)
	if err != nil {
		panic(err)
	}
	return &builder{Graph: g, Rand: rand.New(rand.NewPCG(seed, 7))}
}

func (b *builder) shape() Shape { return b.Shape(b.Output()) }

func (b *builder) random(n int, mean, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(mean + deviation*b.NormFloat64())
	}
	return values
}

func (b *builder) param(mean, deviation float64, dims ...int) *Param {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return &Param{fmt.Sprint("layer ", len(b.nodes), " ", dims), dims, b.random(size, mean, deviation), b.freeze}
}

// then adds an operation on the last value and any others.
func (b *builder) then(op Op, others ...Value) *builder { return b.from(b.Output(), op, others...) }

func (b *builder) from(first Value, op Op, others ...Value) *builder {
	if _, err := b.Add(fmt.Sprintf("%d %T %v", len(b.nodes), op, b.Shape(first)), op, append([]Value{first}, others...)...); err != nil {
		panic(err)
	}
	return b
}

func square(kernel, stride, padding int) Window {
	return Window{Kernel: [2]int{kernel, kernel}, Stride: [2]int{stride, stride}, Before: [2]int{padding, padding}, After: [2]int{padding, padding}}
}

func (b *builder) newConv(in, out, groups int, w Window) Conv {
	fanIn := in / groups * w.Kernel[0] * w.Kernel[1]
	return Conv{Window: w, Groups: groups, Weight: b.param(0, 1/math.Sqrt(float64(fanIn)), out, in/groups, w.Kernel[0], w.Kernel[1]), Bias: b.param(0, 0.3, out)}
}

func (b *builder) grouped(out, groups int, w Window) *builder {
	return b.then(b.newConv(b.shape().C, out, groups, w))
}

func (b *builder) conv(out, kernel, stride int) *builder {
	return b.grouped(out, 1, square(kernel, stride, kernel/2))
}

func (b *builder) dense(out int) *builder {
	in := b.shape().Size()
	return b.then(Dense{Weight: b.param(0, 1/math.Sqrt(float64(in)), out, in), Bias: b.param(0, 0.3, out)})
}

func (b *builder) newNorm() BatchNorm {
	c := b.shape().C
	return BatchNorm{Scale: b.param(1, 0.2, c), Shift: b.param(0, 0.3, c), Mean: b.param(0, 0.3, c), Variance: b.param(1, 0.1, c), Epsilon: 1e-3}
}

func (b *builder) norm() *builder { return b.then(b.newNorm()) }

// residual adds branch's result to its input, which is first projected if the shapes differ.
func (b *builder) residual(branch func()) *builder {
	skip := b.Output()
	branch()
	if end, in, out := b.Output(), b.Shape(skip), b.shape(); in != out {
		return b.from(skip, b.newConv(in.C, out.C, 1, square(1, ceilDiv(in.H, out.H), 0))).norm().then(Add{}, end)
	}
	return b.then(Add{}, skip)
}

func (b *builder) excite(hidden int) *builder {
	x := b.Output()
	b.then(GlobalAvgPool{}).conv(hidden, 1, 1).then(ReLU).conv(b.Shape(x).C, 1, 1).then(HardSigmoid)
	return b.from(x, Multiply{}, b.Output())
}

func (b *builder) pick(choices ...int) int { return choices[b.IntN(len(choices))] }

// window is a random one that fits the last value.
func (b *builder) window(dilate bool) (w Window) {
	for axis, size := range [2]int{b.shape().H, b.shape().W} {
		w.Kernel[axis], w.Stride[axis] = 1+b.IntN(min(size, 4)), b.pick(1, 1, 2, 3)
		w.Before[axis], w.After[axis] = b.IntN(w.Kernel[axis]), b.IntN(w.Kernel[axis])
		if dilate && size > 2*w.Kernel[axis] {
			w.Dilation[axis], w.Before[axis] = b.pick(1, 2), b.IntN(w.Kernel[axis]+2)
		}
	}
	return w
}

// anything adds a random layer or block.
func (b *builder) anything() {
	x, c, channels := b.Output(), b.shape().C, b.pick(2, 5, 16, 20, 36, 70)
	[]func(){
		func() { b.grouped(channels, 1, b.window(true)) },
		func() { b.conv(channels, b.pick(1, 3, 5), 1) },
		func() { b.grouped(c*b.pick(1, 1, 2), c, b.window(true)) },
		func() { b.conv(32, 1, 1).grouped(b.pick(32, 64), b.pick(2, 4, 16), b.window(false)) },
		func() { b.norm() },
		func() { b.then(Activation(b.IntN(int(HardSwish) + 1))) },
		func() { b.then(MaxPool{b.window(false), b.IntN(2) == 0}) },
		func() { b.then(AvgPool{b.window(false), b.IntN(2) == 0, b.IntN(2) == 0}) },
		func() { b.residual(func() { b.conv(c, 3, 1).norm() }).then(SiLU) },
		func() { b.conv(channels, 1, 1).then(Concat{}, x, b.Output()) },
		func() { b.excite(3) },
		func() { b.conv(c, 1, 1).then(Tanh).then(Multiply{}, x) },
	}[b.IntN(12)]()
}

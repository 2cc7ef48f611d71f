package engine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/kernel"
)

// smooth is a random network of the layers that can be narrowed, with no kink for rounding to cross.
func smooth(seed uint64) *builder {
	b := build(seed, Shape{5 + int(seed%6), 4 + int(seed%11), 2 + int(seed%9)})
	b.conv(b.pick(10, 16, 33, 64), 1, 1).then(Tanh).grouped(b.pick(9, 32, 70), 1, b.window(true)).then(SiLU)
	return b.conv(64, 1, 1).grouped(64, b.pick(1, 2, 16), b.window(false)).then(Tanh).dense(12)
}

// differs is the size of the difference of two tensors, relative to the size of the second.
func differs(got, want []float32) float64 {
	difference := widen(got)
	for i := range difference {
		difference[i] -= float64(want[i])
	}
	return math.Sqrt(dot(difference, difference) / max(dot(widen(want), widen(want)), math.SmallestNonzeroFloat32))
}

func uses(p *plan, algorithm string) bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return strings.HasSuffix(s.algorithm, algorithm) })
}

func eachNarrowSet(t *testing.T, p kernel.Precision, seeds uint64, run func(t *testing.T, b *builder, o Options)) {
	t.Helper()
	best := kernel.Available()[0]
	if !best.Has(p) {
		t.Skip("this processor does not multiply in this precision")
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			run(t, smooth(seed), Options{Batch: 4 + int(seed%4), Threads: 1 + int(seed%3), kernels: []*kernel.Set{best, best.Twin()}[seed/2%2]})
		})
	}
}

func TestBFloat16StaysWithinItsRounding(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 24, func(t *testing.T, b *builder, o Options) {
		compareBFloat16(t, b, o, "direct bf16", "gradient bf16")
	})
}

// compareBFloat16 checks the output and every gradient against float32, for a network of 12 outputs.
func compareBFloat16(t *testing.T, b *builder, o Options, algorithms ...string) {
	t.Helper()
	// Some ten direct products with operands of eight bits, or three of Winograd's with five times their error.
	const tolerance = 8.0 / 256
	x, dOut := b.random((o.Batch-1)*b.Shape(Input).Size(), 0, 1), b.random((o.Batch-1)*12, 0, 1)
	wide := must(NewTraining(b.Graph, o))
	o.BFloat16, o.cached = true, max(o.cached, b.pick(0, 1))
	narrow := must(NewTraining(b.Graph, o))
	for _, algorithm := range algorithms {
		if !uses(narrow.plan, algorithm) {
			t.Errorf("the plan does not use %q", algorithm)
		}
	}
	if off := differs(must(narrow.Forward(x, 0)), must(wide.Forward(x, 0))); !(off < tolerance) {
		t.Errorf("the output is off by %g", off)
	}
	must(0, narrow.Backward(dOut))
	must(0, wide.Backward(dOut))
	for _, p := range wide.Params() {
		if off := differs(narrow.Get(Gradient, p), wide.Get(Gradient, p)); !(off < tolerance) {
			t.Errorf("the gradient of %s is off by %g", p.Name, off)
		}
	}
}

func TestWinogradInBFloat16StaysWithinItsRounding(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 6, func(t *testing.T, b *builder, o Options) {
		b = build(b.Uint64(), Shape{11 + b.IntN(6), 11 + b.IntN(6), 2}).conv(96, 1, 1).then(Tanh)
		b.conv(b.pick(96, 128), 3, 1).then(Tanh).dense(12)
		compareBFloat16(t, b, o, ",3) bf16", ",3) weight gradient bf16")
	})
	eachNarrowSet(t, kernel.BFloat16, 3, func(t *testing.T, b *builder, o Options) {
		b = build(b.Uint64(), Shape{9, 4 + b.IntN(6), 2}).conv(150, 1, 1).then(Tanh)
		op := b.newConv(150, 260, 1, square(3, 1, 1))
		op.Bias = nil
		compareBFloat16(t, b.then(op).then(Tanh).dense(12), o, "transform tiles", ",3) weight gradient bf16")
	})
}

func TestEveryLayerTakesTensorsOfBFloat16(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 24, func(t *testing.T, b *builder, o Options) {
		b = build(b.Uint64(), Shape{9, 8, 3}).conv(20, 3, 1)
		x := b.Output()
		[]func(){
			func() { b.norm().then(SiLU).grouped(20, 20, b.window(true)) },
			func() { b.then(AvgPool{b.window(false), true, b.IntN(2) == 0}) },
			func() { b.then(MaxPool{Window: square(1, 2, 0)}) }, // rounding would change the winner of a larger one
			func() { b.residual(func() { b.conv(20, 3, 1).norm() }).then(Tanh).norm() },
			func() { b.conv(7, 1, 1).then(Concat{}, x, b.Output()) },
			func() { b.then(Multiply{}, x).then(Dropout{Rate: 0.2}) },
			func() { b.from(x, Multiply{}, b.then(GlobalAvgPool{}).then(Sigmoid).Output()) },
			func() { b.then(Flatten{}).then(Add{}, b.Output()) },
		}[o.Batch%4*2+b.IntN(2)]()
		o.cached = 1
		compareBFloat16(t, b.dense(12), o)
	})
}

func TestInt8StaysWithinItsRounding(t *testing.T) {
	const tolerance = 16.0 / 256 // five layers, whose typical value is an eighth of their range
	eachNarrowSet(t, kernel.Int8, 24, func(t *testing.T, b *builder, o Options) {
		x := b.random(o.Batch*b.Shape(Input).Size(), 0, 1)
		want := quantise(b, o, x)
		narrow := must(NewInference(b.Graph, o))
		if !uses(narrow.plan, "int8") {
			t.Error("the plan does not use int8")
		}
		if off := differs(must(narrow.Run(x)), want); !(off < tolerance) {
			t.Errorf("the output is off by %g", off)
		}
	})
}

// quantise gives the layers the widest of the ranges that they see on some batches, and returns the results in float32.
func quantise(b *builder, o Options, batches ...[]float32) (result []float32) {
	var calibrations []*Calibration
	for _, x := range batches {
		c := must(NewCalibration(b.Graph, o))
		calibrations, result = append(calibrations, c), append(result, must(c.Run(x))...)
	}
	seen := func(weight *Param) (r Range) {
		for _, c := range calibrations {
			r = Range{min(r.Low, c.Range(weight).Low), max(r.High, c.Range(weight).High)}
		}
		return r
	}
	for i, n := range b.nodes {
		switch op := n.op.(type) {
		case Conv:
			op.Input = seen(op.Weight)
			b.nodes[i].op = op
		case Dense:
			op.Input = seen(op.Weight)
			b.nodes[i].op = op
		}
	}
	return result
}

// Here tensors are stored narrow, for the convolutions and sums that read them.
func TestTheCasesPredictInNarrowPrecisions(t *testing.T) {
	best := kernel.Available()[0]
	if !best.Has(kernel.BFloat16) || !best.Has(kernel.Int8) {
		t.Skip("this processor does not have both narrow precisions")
	}
	for name, c := range cases {
		for i, set := range []*kernel.Set{best, best.Twin()} {
			b, o := build(1, c.in), Options{Batch: c.images, Threads: 1 + 6*i, kernels: set}
			c.layers(b)
			x := b.random(o.Batch*c.in.Size(), 0.2, 1)
			o.BFloat16 = true
			rounded := must(NewInference(b.Graph, o))
			o.BFloat16 = false
			want := quantise(b, o, slices.Collect(slices.Chunk(x, c.in.Size()))...) // so that no image is clipped
			for plan, tolerance := range map[*Inference]float64{rounded: 8.0 / 256, must(NewInference(b.Graph, o)): 16.0 / 256} {
				poison(plan.plan)
				if off := differs(must(plan.Run(x)), want); !(off < tolerance) {
					t.Errorf("%s on %s is off by %g, over %g", name, set.Name, off, tolerance)
				}
			}
		}
	}
}

// Values that bytes and bfloat16 hold exactly leave no room for a misplaced weight.
func TestRunsOfFewChannelsAreExactOnWholeNumbers(t *testing.T) {
	eachNarrowSet(t, kernel.Int8, 160, func(t *testing.T, b *builder, o Options) {
		b = build(b.Uint64(), Shape{2 + b.IntN(8), 2 + b.IntN(14), b.pick(1, 2, 3, 6, 19)})
		if b.IntN(2) == 0 {
			b.then(ReLU)
		}
		op := b.newConv(b.shape().C, b.pick(3, 8, 13, 70), 1, b.window(true))
		for i := range op.Weight.Data {
			op.Weight.Data[i] = float32(b.pick(-127, 0, 127))
		}
		x := make([]float32, o.Batch*b.Shape(Input).Size())
		for i := range x {
			x[i] = float32(b.IntN(256) - 100)
		}
		if o.BFloat16 = b.IntN(2) == 0; !o.BFloat16 {
			op.Input = Range{-100, 155}
		}
		want := (&reference{graph: b.then(op).Graph, params: map[*Param][]float64{}}).run(x)
		near(t, "the product", must(must(NewInference(b.Graph, o)).Run(x)), want)
	})
}

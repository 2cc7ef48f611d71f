package cpu

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
	"github.com/cnn/cnn/internal/kernel/dispatch"
)

func uses(p *runner, algorithm string) bool {
	return slices.ContainsFunc(p.steps, func(s *plan.Step) bool { return strings.HasSuffix(s.Algorithm, algorithm) })
}

// narrowSets is the processor's own kernels and then the twins, as far as they have the precisions.
func narrowSets(precisions ...kernel.Precision) []*kernel.Set {
	return slices.DeleteFunc(append(dispatch.Available(), kernel.Twins()...), func(set *kernel.Set) bool {
		return slices.ContainsFunc(precisions, func(p kernel.Precision) bool { return !set.Has(p) })
	})
}

func eachNarrowSet(t *testing.T, p kernel.Precision, seeds uint64, run func(t *testing.T, b *backendtest.Builder, o plan.Target)) {
	t.Helper()
	sets := narrowSets(p)
	if testing.Short() { // the twin is slow under the race detector or an emulator
		seeds = max(seeds/6, 1)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run(t, backendtest.Smooth(seed), plan.Target{Batch: 4 + int(seed%4), Threads: 1 + int(seed%3), Kernels: sets[int(seed/2)%len(sets)]})
		})
	}
}

func TestBFloat16StaysWithinItsRounding(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 24, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		compareBFloat16(t, b, o, "direct bf16", "gradient bf16")
	})
}

// compareBFloat16 checks the output and every gradient against float32, for a network of 12 outputs.
func compareBFloat16(t *testing.T, b *backendtest.Builder, o plan.Target, algorithms ...string) {
	t.Helper()
	o.CachedValues = max(o.CachedValues, b.Pick(0, 1))
	narrow := backendtest.CompareBFloat16(t, tuned(o), b, o.Batch).(*training)
	for _, algorithm := range algorithms {
		if !uses(narrow.runner, algorithm) {
			t.Errorf("the plan does not use %q", algorithm)
		}
	}
}

func TestWinogradInBFloat16StaysWithinItsRounding(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 6, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 11 + b.IntN(6), W: 11 + b.IntN(6), C: 2}).Conv(96, 1, 1).Then(graph.Tanh)
		b.Conv(b.Pick(96, 128), 3, 1).Then(graph.Tanh).Dense(12)
		compareBFloat16(t, b, o, ",3) bf16", ",3) weight gradient bf16")
	})
	eachNarrowSet(t, kernel.BFloat16, 3, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 9, W: 4 + b.IntN(6), C: 2}).Conv(150, 1, 1).Then(graph.Tanh)
		op := b.NewConv(150, 260, 1, backendtest.Square(3, 1, 1))
		op.Bias = nil
		compareBFloat16(t, b.Then(op).Then(graph.Tanh).Dense(12), o, "transform tiles", ",3) weight gradient bf16")
	})
}

func TestEveryLayerTakesTensorsOfBFloat16(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 24, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 9, W: 8, C: 3}).Conv(20, 3, 1)
		x := b.Last()
		[]func(){
			func() { b.Norm().Then(graph.SiLU).Grouped(20, 20, b.Window(true)) },
			func() { b.Then(graph.AvgPool{Window: b.Window(false), Ceil: true, CountPadding: b.IntN(2) == 0}) },
			func() { b.Then(graph.MaxPool{Window: backendtest.Square(1, 2, 0)}) }, // rounding would change the winner of a larger one
			func() { b.Residual(func() { b.Conv(20, 3, 1).Norm() }).Then(graph.Tanh).Norm() },
			func() { b.Conv(7, 1, 1).Then(graph.Concat{}, x, b.Last()) },
			func() { b.Then(graph.Multiply{}, x).Then(graph.Dropout{Rate: 0.2}) },
			func() { b.From(x, graph.Multiply{}, b.Then(graph.GlobalAvgPool{}).Then(graph.Sigmoid).Last()) },
			func() { b.Then(graph.Flatten{}).Then(graph.Add{}, b.Last()) },
		}[o.Batch%4*2+b.IntN(2)]()
		o.CachedValues = 1
		compareBFloat16(t, b.Dense(12), o)
	})
}

func TestConvNeXtTrainsInBFloat16(t *testing.T) {
	eachNarrowSet(t, kernel.BFloat16, 4, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 20, W: 28, C: 3}).Grouped(20, 1, backendtest.Square(4, 4, 0)).LayerNorm()
		b.ConvNeXtBlock(o.Batch%2 == 0).Then(graph.StochasticDepth{Rate: 0.2})
		o.CachedValues = 1
		compareBFloat16(t, b.Dense(12), o, "direct bf16")
	})
}

func TestInt8StaysWithinItsRounding(t *testing.T) {
	const tolerance = 16.0 / 256 // five layers, whose typical value is an eighth of their range
	eachNarrowSet(t, kernel.Int8, 24, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		x := b.Random(o.Batch*b.Shape(graph.Input).Size(), 0, 1)
		want := quantise(b, o, x)
		narrow := must(newInference(b.Graph, o))
		if !uses(narrow.runner, "int8") {
			t.Error("the plan does not use int8")
		}
		if off := backendtest.Differs(backendtest.Run(narrow, x), want); !(off < tolerance) {
			t.Errorf("the output is off by %g", off)
		}
	})
}

func TestAlwaysInt8LeavesNoLayerToAFasterAlgorithm(t *testing.T) {
	for _, set := range narrowSets(kernel.Int8) {
		b, o := backendtest.Build(1, graph.Shape{H: 56, W: 56, C: 3}), plan.Target{Batch: 1, Threads: 1, Kernels: set, AlwaysInt8: true}
		for _, channels := range []int{3, 128} {
			op := b.NewConv(channels, 128, 1, backendtest.Square(3, 1, 1))
			op.Input = graph.Range{Low: -1, High: 1}
			b.Then(op)
		}
		for _, s := range must(newInference(b.Graph, o)).steps {
			if s.Products > 0 && s.Algorithm != "direct int8" {
				t.Errorf("on %s, %s uses %q", set.Name, s.Name, s.Algorithm)
			}
		}
	}
}

// quantise gives the layers the widest of the ranges that they see on some batches, and returns the results in float32.
func quantise(b *backendtest.Builder, o plan.Target, batches ...[]float32) (result []float32) {
	var calibrations []*calibration
	for _, x := range batches {
		c := must(newCalibration(b.Graph, o))
		calibrations, result = append(calibrations, c), append(result, backendtest.Run(c, x)...)
	}
	b.SetRanges(func(_ string, weight *graph.Param) (r graph.Range) {
		for _, c := range calibrations {
			r = graph.Range{Low: min(r.Low, c.Range(weight).Low), High: max(r.High, c.Range(weight).High)}
		}
		return r
	})
	return result
}

// Here tensors are stored narrow, for the convolutions and sums that read them.
func TestTheCasesPredictInNarrowPrecisions(t *testing.T) {
	t.Parallel()
	sets := narrowSets(kernel.BFloat16, kernel.Int8)
	signed := slices.DeleteFunc(narrowSets(kernel.Int8), func(s *kernel.Set) bool { return !strings.HasPrefix(s.Name, "neon") })[0]
	for name, c := range backendtest.Cases {
		if testing.Short() && strings.HasPrefix(name, "winograd") {
			continue // the largest
		}
		runs := map[int]*kernel.Set{1: sets[0], 7: sets[len(sets)-1]} // by threads
		if !strings.HasPrefix(name, "winograd") {
			runs[3] = signed
		}
		for threads, set := range runs {
			b, o := backendtest.Build(1, c.In), plan.Target{Batch: c.Images, Threads: threads, Kernels: set}
			c.Layers(b)
			x := b.Random(o.Batch*c.In.Size(), 0.2, 1)
			o.BFloat16 = true
			rounded := must(newInference(b.Graph, o))
			o.BFloat16 = false
			want := quantise(b, o, slices.Collect(slices.Chunk(x, c.In.Size()))...) // so that no image is clipped
			for narrow, tolerance := range map[*inference]float64{rounded: backendtest.BFloat16Tolerance, must(newInference(b.Graph, o)): 16.0 / 256} {
				narrow.poison()
				if off := backendtest.Differs(backendtest.Run(narrow, x), want); !(off < tolerance) {
					t.Errorf("%s on %s is off by %g, over %g", name, set.Name, off, tolerance)
				}
			}
		}
	}
}

// Values that bytes and bfloat16 hold exactly leave no room for a misplaced weight.
func TestPackedChannelsAreExactOnWholeNumbers(t *testing.T) {
	eachNarrowSet(t, kernel.Int8, 160, func(t *testing.T, b *backendtest.Builder, o plan.Target) {
		b = backendtest.Build(b.Uint64(), graph.Shape{H: 2 + b.IntN(8), W: 2 + b.IntN(14), C: b.Pick(1, 2, 3, 6, 19)})
		if b.IntN(2) == 0 {
			b.Then(graph.ReLU)
		}
		op := b.NewConv(b.LastShape().C, b.Pick(3, 8, 13, 70), 1, b.Window(true))
		for i := range op.Weight.Data {
			op.Weight.Data[i] = float32(b.Pick(-127, 0, 127))
		}
		if filter := len(op.Weight.Data) / op.Weight.Dims[0]; o.Kernels.GroupsBytes() { // A group holds one such weight of each sign.
			for i := range op.Weight.Data {
				if op.Weight.Data[i] = float32(b.Pick(-16, -7, 0)); i%filter == 0 {
					op.Weight.Data[i] = 127
				}
			}
		}
		x := make([]float32, o.Batch*b.Shape(graph.Input).Size())
		for i := range x {
			x[i] = float32(b.IntN(256) - 100)
		}
		if o.BFloat16 = b.IntN(2) == 0; !o.BFloat16 {
			op.Input, o.AlwaysInt8 = graph.Range{Low: -100, High: 155}, b.IntN(2) == 0
		}
		want := backendtest.Predict(b.Then(op).Graph, x)
		backendtest.Near(t, "the product", backendtest.Run(must(newInference(b.Graph, o)), x), want)
	})
}

// A quantised network has int16 for Winograd's method, and else bytes.
func TestTheCasesPredictInInt16(t *testing.T) {
	t.Parallel()
	sets, used := []*kernel.Set{narrowSets(kernel.Int16)[0], kernel.AVX2.Twin()}, map[string]bool{}
	cases := maps.Clone(backendtest.Cases)
	cases["wide"] = backendtest.Case{In: graph.Shape{H: 13, W: 11, C: 3}, Images: 3, Layers: func(b *backendtest.Builder) {
		b.Conv(96, 1, 1).Then(graph.GELU).Residual(func() { b.Conv(96, 3, 1) }).Conv(200, 3, 2).Then(graph.SiLU).Conv(77, 1, 1).Dense(12)
	}}
	cases["large"] = backendtest.Case{In: graph.Shape{H: 24, W: 23, C: 3}, Images: 1, Layers: func(b *backendtest.Builder) {
		b.Conv(64, 1, 1).Conv(64, 3, 1)
	}}
	for name, c := range cases {
		for i, threads := range []int{1, 7} {
			b, o := backendtest.Build(1, c.In), plan.Target{Batch: c.Images, Threads: threads, Kernels: sets[i]}
			if strings.HasSuffix(o.Kernels.Name, "twin") && strings.HasPrefix(name, "winograd") {
				continue // too large for the twin
			}
			c.Layers(b)
			x := b.Random(o.Batch*c.In.Size(), 0.2, 1)
			o.Int16 = true
			asked := must(newInference(b.Graph, o))
			o.Int16 = false
			want := quantise(b, o, slices.Collect(slices.Chunk(x, c.In.Size()))...) // so that no image is clipped
			for _, run := range []struct {
				name       string
				plan       *inference
				tolerance  float64
				algorithms []string
			}{
				{"int16", asked, backendtest.BFloat16Tolerance / 4, []string{"direct int16", ",3) int16"}},
				{"quantised", must(newInference(b.Graph, o)), 16.0 / 256, []string{"direct int8", ",3) int16"}},
			} {
				run.plan.poison()
				if off := backendtest.Differs(backendtest.Run(run.plan, x), want); !(off < run.tolerance) {
					t.Errorf("%s, %s, on %s is off by %g", name, run.name, o.Kernels.Name, off)
				}
				for _, algorithm := range run.algorithms {
					key := run.name + ": " + algorithm
					used[key] = used[key] || uses(run.plan.runner, algorithm)
				}
			}
		}
	}
	if slices.Contains(slices.Collect(maps.Values(used)), false) {
		t.Errorf("not every algorithm was used: %v", used)
	}
}

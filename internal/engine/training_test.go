package engine

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func residualCase() (b *builder, x []float32) {
	c := cases["residual"]
	b = build(3, c.in)
	c.layers(b)
	return b.then(Dropout{0.3}), b.random(8*c.in.Size(), 0, 1)
}

func rates(t *Training) []Rate { return slices.Repeat([]Rate{{0.01, 0.1}}, len(t.Params())) }

func TestStepsRepeatExactly(t *testing.T) {
	for _, threads := range []int{2, 64} {
		var results [2][]float32
		for i := range results {
			b, x := residualCase()
			training := must(NewTraining(b.Graph, Options{Batch: 8, Threads: threads}))
			for step := range uint64(4) {
				must(0, training.Backward(must(training.Forward(x, step))))
				training.SGD(rates(training), 0.9, true)
			}
			training.Store()
			results[i] = must(must(NewInference(b.Graph, Options{Batch: 8, Threads: threads})).Run(x))
		}
		if !slices.Equal(results[0], results[1]) {
			t.Errorf("two runs on %d threads differ: %v and %v", threads, results[0], results[1])
		}
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	for name, c := range cases {
		b := build(1, c.in)
		c.layers(b)
		o := Options{Batch: c.images, Threads: 1, BFloat16: true}
		training, inference, x := must(NewTraining(b.Graph, o)), must(NewInference(b.Graph, o)), b.random(c.images*c.in.Size(), 0, 1)
		rates := rates(training)
		if count := testing.AllocsPerRun(2, func() {
			must(inference.Run(x))
			must(0, training.Backward(must(training.Forward(x, 0))))
			training.AdamW(rates, 0.9, 0.99, 1e-8, 1)
		}); count != 0 {
			t.Errorf("%s allocates %g times a step", name, count)
		}
	}
}

func TestIdleWorkersExit(t *testing.T) {
	b, x := residualCase()
	inference := must(NewInference(b.Graph, Options{Batch: 8, Threads: 4}))
	must(inference.Run(x))
	for slices.ContainsFunc(inference.team.members, func(m *member) bool { return m.running.Load() }) {
		runtime.Gosched() // the test's time limit ends this if they never do
	}
	if again := must(inference.Run(x)); len(again) != 8*5 {
		t.Errorf("a run after they left gives %d values", len(again))
	}
}

func TestOptimisersFollowTheirDefinitions(t *testing.T) {
	const rate, decay = 0.01, 0.1
	for name, o := range map[string]struct {
		engine func(t *Training, step int)
		plain  func(w, g float64, m, v *float64, step float64) float64
	}{
		"momentum": {func(t *Training, _ int) { t.SGD(rates(t), 0.9, false) }, func(w, g float64, m, _ *float64, _ float64) float64 {
			*m = 0.9**m + g + decay*w
			return w - rate**m
		}},
		"nesterov": {func(t *Training, _ int) { t.SGD(rates(t), 0.9, true) }, func(w, g float64, m, _ *float64, _ float64) float64 {
			*m = 0.9**m + g + decay*w
			return w - rate*(g+decay*w+0.9**m)
		}},
		"adamw": {func(t *Training, step int) { t.AdamW(rates(t), 0.9, 0.99, 0.1, step) }, func(w, g float64, m, v *float64, step float64) float64 {
			*m, *v = 0.9**m+0.1*g, 0.99**v+0.01*g*g
			return w*(1-rate*decay) - rate**m/(1-math.Pow(0.9, step))/(math.Sqrt(*v/(1-math.Pow(0.99, step)))+0.1)
		}},
	} {
		b := build(1, Shape{3, 3, 5}).conv(7, 3, 1)
		training := must(NewTraining(b.Graph, Options{Batch: 1}))
		p := training.Params()[0]
		want, m, v := widen(p.Data), make([]float64, len(p.Data)), make([]float64, len(p.Data))
		for step := 1; step <= 3; step++ {
			gradient := b.random(len(want), 0, 1)
			must(0, training.Set(Gradient, p, gradient))
			o.engine(training, step)
			for i := range want {
				want[i] = o.plain(want[i], float64(gradient[i]), &m[i], &v[i], float64(step))
			}
		}
		training.Store()
		near(t, name, p.Data, want)
		near(t, name+"'s moment", training.Get(Moment1, p), m)
	}
}

func TestRunningStatistics(t *testing.T) {
	b := build(1, Shape{3, 4, 2})
	norm := b.newNorm()
	x := b.then(norm).random(5*24, 1000, 1) // far from zero, where squares lose digits
	mean, variance := batch{Shape{3, 4, 2}, 5, widen(x)}.statistics()
	training := must(NewTraining(b.Graph, Options{Batch: 5}))
	training.NormMomentum = 1
	must(training.Forward(x, 0))
	training.Store()
	near(t, "mean", norm.Mean.Data, mean)
	near(t, "variance", norm.Variance.Data, []float64{variance[0] * 60 / 59, variance[1] * 60 / 59})
}

func TestDropoutKeepsTheMeanAndMasksTheGradient(t *testing.T) {
	b := build(1, Shape{40, 50, 1})
	one := Conv{Window: square(1, 1, 0), Weight: b.param(1, 0, 1, 1, 1, 1)}
	training, x := must(NewTraining(b.then(one).then(Dropout{0.25}).Graph, Options{Batch: 4})), filled(8000, 1)
	other := slices.Clone(must(training.Forward(x, 1)))
	y := must(training.Forward(x, 2))
	sum := dot(widen(y), widen(x))
	if slices.Equal(y, other) || slices.Max(y) != 4.0/3 || math.Abs(sum/8000-1) > 0.03 {
		t.Errorf("ones become up to %g, with mean %g; the seed matters: %v", slices.Max(y), sum/8000, !slices.Equal(y, other))
	}
	must(0, training.Backward(x))
	near(t, "gradient", training.Get(Gradient, one.Weight), []float64{sum})
}

func TestNoGradientBelowTheLowestLayerThatLearns(t *testing.T) {
	b := build(1, Shape{8, 8, 3})
	b.freeze = true
	b.conv(8, 3, 1).norm().then(ReLU)
	b.freeze = false
	for _, s := range must(NewTraining(b.dense(2).Graph, Options{Batch: 2, Threads: 1})).backward {
		if s.name != "output" && s.algorithm != "direct weight gradient" || strings.Contains(s.name, "Conv") {
			t.Errorf("the backward pass has %s in %s", s.algorithm, s.name)
		}
	}
}

type failing struct{ squarer }

func (failing) Forward(int, []float32, [][]float32, []float32) error { return errors.New("it broke") }

func TestWrongUseIsAnError(t *testing.T) {
	b, x := residualCase()
	training := must(NewTraining(b.Graph, Options{Batch: 4}))
	broken := build(1, Shape{1, 1, 2}).then(Custom{Output: Shape{1, 1, 2}, New: func() (Function, error) { return failing{}, nil }})
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"from 1 to 4 images":     second(training.Forward(x, 0)),
		"needs a forward pass":   training.Backward(x),
		"a batch of 0":           second(NewInference(b.Graph, Options{})),
		"would fit":              second(NewTraining(build(1, Shape{512, 512, 3}).conv(64, 3, 1).Graph, Options{Batch: 1 << 20})),
		"4096x4096x4096 is over": second(build(1, Shape{2, 2, 4096}).Add("", MaxPool{square(4096, 4096, 0), true}, Input)),
		"it broke":               second(must(NewInference(broken.Graph, Options{Batch: 2})).Run(x[:4])),
		"does not fit":           second(b.Add("", MaxPool{Window: square(13, 1, 0)}, Input)),
		"is needed":              second(b.Add("", b.newConv(4, 4, 1, square(1, 1, 0)), Input)),
		"must be from 1":         second(b.Add("", AvgPool{Window: square(2, 0, 0)}, Input)),
		"does not exist":         second(b.Add("", ReLU, 999)),
		"over the limit":         second(NewGraph(Shape{1 << 20, 1 << 20, 3})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error that says %q", err, want)
		}
	}
}

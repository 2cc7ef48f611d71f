package backendtest

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/graph"
)

// ResidualCase is a small ResNet that ends in dropout, and eight images for it.
func ResidualCase() (b *Builder, x []float32) {
	c := Cases["residual"]
	b = Build(3, c.In)
	c.Layers(b)
	return b.Then(graph.Dropout{Rate: 0.3}), b.Random(8*c.In.Size(), 0, 1)
}

// Rates gives every parameter a rate of 0.01 and a decay of 0.1.
func Rates(t backend.Training) []backend.Rate {
	return slices.Repeat([]backend.Rate{{Learning: 0.01, Decay: 0.1}}, len(t.Params()))
}

// CheckTraining checks the optimisers, the running statistics, dropout, and the errors for wrong use.
func CheckTraining(t *testing.T, device backend.Device) {
	for name, test := range map[string]func(*testing.T, backend.Device){
		"steps repeat exactly": stepsRepeatExactly, "optimisers": optimisersFollowTheirDefinitions, "running statistics": runningStatistics,
		"dropout": dropoutKeepsTheMeanAndMasksTheGradient, "wrong use": wrongUseIsAnError,
		"several outputs": severalOutputs, "input gradient": inputGradient, "stochastic depth": stochasticDepthDropsWholeImages,
		"muon": muonFollowsItsDefinition,
	} {
		t.Run(name, func(t *testing.T) { test(t, device) })
	}
}

func stepsRepeatExactly(t *testing.T, device backend.Device) {
	var results [2][]float32
	for i := range results {
		b, x := ResidualCase()
		training := must(device.NewTraining(b.Graph, backend.Options{Batch: 8}))
		for step := range uint64(4) {
			must(0, training.Backward(Forward(training, x, step), nil))
			must(0, training.Update(backend.Update{Rates: Rates(training), Beta1: 0.9, Nesterov: true}))
		}
		must(0, training.Store())
		results[i] = Run(must(device.NewInference(b.Graph, backend.Options{Batch: 8})), x)
	}
	if !slices.Equal(results[0], results[1]) {
		t.Errorf("two runs differ: %v and %v", results[0], results[1])
	}
}

func optimisersFollowTheirDefinitions(t *testing.T, device backend.Device) {
	const rate, decay = 0.01, 0.1
	for name, o := range map[string]struct {
		update backend.Update
		plain  func(w, g float64, m, v *float64, step float64) float64
	}{
		"momentum": {backend.Update{Beta1: 0.9}, func(w, g float64, m, _ *float64, _ float64) float64 {
			*m = 0.9**m + g + decay*w
			return w - rate**m
		}},
		"nesterov": {backend.Update{Beta1: 0.9, Nesterov: true}, func(w, g float64, m, _ *float64, _ float64) float64 {
			*m = 0.9**m + g + decay*w
			return w - rate*(g+decay*w+0.9**m)
		}},
		"adamw": {backend.Update{AdamW: true, Beta1: 0.9, Beta2: 0.99, Epsilon: 0.1}, func(w, g float64, m, v *float64, step float64) float64 {
			*m, *v = 0.9**m+0.1*g, 0.99**v+0.01*g*g
			return w*(1-rate*decay) - rate**m/(1-math.Pow(0.9, step))/(math.Sqrt(*v/(1-math.Pow(0.99, step)))+0.1)
		}},
	} {
		b := Build(1, graph.Shape{H: 3, W: 3, C: 5}).Conv(7, 3, 1)
		training := must(device.NewTraining(b.Graph, backend.Options{Batch: 1}))
		p := training.Params()[0]
		want, m, v := Widen(p.Data), make([]float64, len(p.Data)), make([]float64, len(p.Data))
		for step := 1; step <= 3; step++ {
			gradient := b.Random(len(want), 0, 1)
			must(0, training.Set(backend.Gradient, p, gradient))
			o.update.Rates, o.update.Step = Rates(training), step
			must(0, training.Update(o.update))
			for i := range want {
				want[i] = o.plain(want[i], float64(gradient[i]), &m[i], &v[i], float64(step))
			}
		}
		must(0, training.Store())
		Near(t, name, p.Data, want)
		Near(t, name+"'s moment", must(training.Get(backend.Moment1, p)), m)
	}
}

func runningStatistics(t *testing.T, device backend.Device) {
	b := Build(1, graph.Shape{H: 3, W: 4, C: 2})
	norm := b.NewNorm()
	x := b.Then(norm).Random(5*24, 1000, 1) // far from zero, where squares lose digits
	mean, variance := batch{graph.Shape{H: 3, W: 4, C: 2}, 5, Widen(x)}.statistics()
	training := must(device.NewTraining(b.Graph, backend.Options{Batch: 5}))
	training.SetNormMomentum(1)
	Forward(training, x, 0)
	must(0, training.Store())
	Near(t, "mean", norm.Mean.Data, mean)
	Near(t, "variance", norm.Variance.Data, []float64{variance[0] * 60 / 59, variance[1] * 60 / 59})
}

func dropoutKeepsTheMeanAndMasksTheGradient(t *testing.T, device backend.Device) {
	b := Build(1, graph.Shape{H: 40, W: 50, C: 1})
	one := graph.Conv{Window: Square(1, 1, 0), Weight: b.Param(1, 0, 1, 1, 1, 1)}
	training, x := must(device.NewTraining(b.Then(one).Then(graph.Dropout{Rate: 0.25}).Graph, backend.Options{Batch: 4})), slices.Repeat([]float32{1}, 8000)
	other := slices.Clone(Forward(training, x, 1))
	y := Forward(training, x, 2)
	sum := Dot(Widen(y), Widen(x))
	if slices.Equal(y, other) || slices.Max(y) != 4.0/3 || math.Abs(sum/8000-1) > 0.03 {
		t.Errorf("ones become up to %g, with mean %g; the seed matters: %v", slices.Max(y), sum/8000, !slices.Equal(y, other))
	}
	must(0, training.Backward(x, nil))
	Near(t, "gradient", must(training.Get(backend.Gradient, one.Weight)), []float64{sum})
}

type failing struct{ squarer }

func (failing) Forward(int, []float32, [][]float32, []float32) error { return errors.New("it broke") }

func wrongUseIsAnError(t *testing.T, device backend.Device) {
	b, x := ResidualCase()
	training := must(device.NewTraining(b.Graph, backend.Options{Batch: 4}))
	broken := Build(1, graph.Shape{H: 1, W: 1, C: 2}).Then(graph.Custom{Output: graph.Shape{H: 1, W: 1, C: 2}, New: func() (graph.Function, error) { return failing{}, nil }})
	second := func(_ any, err error) error { return err }
	for want, err := range map[string]error{
		"from 1 to 4 images":     training.Forward(x, 0, x),
		"needs a forward pass":   training.Backward(x, nil),
		"no room":                training.Forward(x[:len(x)/2], 0),
		"a batch of 0":           second(device.NewInference(b.Graph, backend.Options{})),
		"would fit":              second(device.NewTraining(Build(1, graph.Shape{H: 512, W: 512, C: 3}).Conv(64, 3, 1).Graph, backend.Options{Batch: 1 << 20})),
		"4096x4096x4096 is over": second(Build(1, graph.Shape{H: 2, W: 2, C: 4096}).Add("", graph.MaxPool{Window: Square(4096, 4096, 0), Ceil: true}, graph.Input)),
		"it broke":               must(device.NewInference(broken.Graph, backend.Options{Batch: 2})).Run(x[:4], x[4:]),
		"does not fit":           second(b.Add("", graph.MaxPool{Window: Square(13, 1, 0)}, graph.Input)),
		"is needed":              second(b.Add("", b.NewConv(4, 4, 1, Square(1, 1, 0)), graph.Input)),
		"must be from 1":         second(b.Add("", graph.AvgPool{Window: Square(2, 0, 0)}, graph.Input)),
		"does not exist":         second(b.Add("", graph.ReLU, 999)),
		"over the limit":         second(graph.New(graph.Shape{H: 1 << 20, W: 1 << 20, C: 3})),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an error that says %q", err, want)
		}
	}
}

// Every value is made an output in turn, among them those that would otherwise be fused away.
func severalOutputs(t *testing.T, device backend.Device) {
	for _, name := range []string{"lenet", "residual"} {
		b := Build(1, Cases[name].In)
		Cases[name].Layers(b)
		x := b.Random(3*Cases[name].In.Size(), 0, 1)
		for inner := range b.Last() {
			g := b.WithOutputs(graph.Output{Name: "logits", Value: b.Last()}, graph.Output{Name: "features", Value: inner})
			plan := must(device.NewInference(g, backend.Options{Batch: 3}))
			for i, got := range outputs(plan, x, plan.Run) {
				Near(t, g.Nodes[inner].Name, got, Predict(must(g.Between(graph.Input, g.Outputs()[i].Value)), x))
			}
			plan.Close()
		}
	}
}

func inputGradient(t *testing.T, device backend.Device) {
	b := Build(1, graph.Shape{H: 6, W: 5, C: 3})
	b.Freeze = true
	b.Residual(func() { b.Conv(3, 3, 1).Norm() }).Then(graph.Tanh).Then(graph.Dropout{Rate: 0.5}).Dense(4)
	g := b.InEvaluation()
	g.InputGradient = true
	x, dOut, dIn := b.Random(2*90, 0, 1), b.Random(2*4, 0, 1), make([]float32, 2*90)
	training := must(device.NewTraining(g, backend.Options{Batch: 3}))
	Near(t, "the output", Forward(training, x, 0), Predict(b.Graph, x))
	must(0, training.Backward(dOut, dIn))
	want := make([]float64, len(x))
	for i, value := range x {
		const h = 1.0 / 1024
		for _, side := range []float32{-1, 1} {
			x[i] = value + side*h
			want[i] += float64(side) * Dot(Predict(b.Graph, x), Widen(dOut)) / (2 * h)
		}
		x[i] = value
	}
	Near(t, "the gradient", dIn, want)
}

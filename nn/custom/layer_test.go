package custom

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
)

var must = gorgonia.Must

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// perChannel stretches a weight of [1, channels, 1, 1] over the other axes.
var perChannel = []byte{0, 2, 3}

var gatedTanh = Register("gated tanh", func(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	gain := s.Weight("gain", Normal(1), 1, x.Shape()[1], 1, 1)
	leak := s.Weight("leak", Constant(0.3))
	return gorgonia.Add(must(gorgonia.Tanh(must(gorgonia.BroadcastHadamardProd(x, gain, nil, perChannel)))), must(gorgonia.Mul(x, leak)))
})

// projection is a dense layer with no bias, and an image for its input.
var projection = Register("projection", func(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
	images := x.Shape()[0]
	values := x.Shape().TotalSize() / images
	weight := s.Weight("weight", Normal(0.2), 3, values)
	return gorgonia.Mul(must(gorgonia.Reshape(x, []int{images, values})), must(gorgonia.Transpose(weight)))
})

var smallImages = data.Preprocess{Height: 6, Width: 5, Channels: 3}

func build(t *testing.T, layers ...nn.Layer) *nn.Model {
	t.Helper()
	model, err := nn.Build(nn.Sequential(layers...), smallImages, nil, nn.Seed(1))
	check(t, err)
	return model
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, step := range graph.Layers(build(t, gatedTanh, projection)) {
		op := step.Op.(graph.Custom)
		function, err := op.New()
		check(t, err)
		for _, images := range []int{1, 2, 5, 1} {
			x, y := randomValues(random, images*smallImages.Len(), 1), make([]float32, images*op.Output.Size())
			dy, inputs := randomValues(random, len(y), 1), [][]float32{x}
			for _, param := range op.Weights {
				inputs = append(inputs, param.Data)
			}
			var gradients [][]float32
			for _, input := range inputs {
				gradients = append(gradients, randomValues(random, len(input), 1)) // To be overwritten.
			}
			check(t, function.Backward(images, x, inputs[1:], dy, gradients[0], gradients[1:]))
			for i, input := range inputs {
				const nudge = 1.0 / 256
				want := make([]float32, len(input))
				for j, value := range input {
					for _, sign := range []float32{1, -1} {
						input[j] = value + sign*nudge
						check(t, function.Forward(images, x, inputs[1:], y))
						want[j] += sign * float32(dot(y, dy)) / (2 * nudge)
					}
					input[j] = value
				}
				expectClose(t, fmt.Sprint(step.Op, ", ", images, " images, input ", i), gradients[i], want, 3e-3)
			}
		}
	}
}

// learn runs a batch forward and backward, and returns the logits and then each parameter's gradient.
func learn(t *testing.T, model *nn.Model, x, dLogits []float32) [][]float32 {
	t.Helper()
	network, err := graph.Of(model)
	check(t, err)
	plan, err := device.CPU.NewTraining(network, backend.Options{Batch: len(x) / model.Input().Size()})
	check(t, err)
	results := [][]float32{backendtest.Forward(plan, x, 0)}
	check(t, plan.Backward(dLogits, nil))
	for _, param := range plan.Params() {
		gradient, err := plan.Get(backend.Gradient, param)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, gradient)
	}
	return results
}

func TestACustomLayerAmongFastOnesLearnsAsItsFastTwinDoes(t *testing.T) {
	mixed := build(t, nn.Conv(4, 3), nn.ReLU(), nn.Named("twin", projection), nn.Dense(2))
	fast, err := nn.Build(nn.Sequential(nn.Conv(4, 3), nn.ReLU(), nn.Named("twin", nn.DenseOp{Units: 3}), nn.Dense(2)),
		smallImages, nil, nn.WithWeights(mixed.Weights()))
	check(t, err)
	random := rand.New(rand.NewPCG(7, 8))
	for _, images := range []int{1, 7} {
		x, dLogits := randomValues(random, images*smallImages.Len(), 1), randomValues(random, images*2, 1)
		got := learn(t, mixed, x, dLogits)
		for i, want := range learn(t, fast, x, dLogits) {
			expectClose(t, fmt.Sprint("result ", i), got[i], want, 1e-4)
		}
	}
}

func TestALayerIsSavedByNameAndIsNamedWhereItCannotGo(t *testing.T) {
	model := build(t, gatedTanh, nn.Dense(2))
	var zipped bytes.Buffer
	check(t, model.Write(&zipped))
	loaded, err := nn.Read(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	check(t, err)
	if loaded.Version() != model.Version() || len(graph.Layers(loaded)[0].State()) != 2 {
		t.Error("the weights did not come back")
	}
	_, exportErr := onnx.Encode(model)
	_, buildErr := nn.Build(nn.CustomOp{Name: "gated tanh 2"}, smallImages, nil)
	for _, err := range []error{exportErr, buildErr} {
		if err == nil || !strings.Contains(err.Error(), `"gated tanh`) {
			t.Errorf("%v does not name the layer", err)
		}
	}
}

func TestFaultyExpressionsAreErrors(t *testing.T) {
	for want, expression := range map[string]Expression{
		"its own error":         func(*Scope, *gorgonia.Node) (*gorgonia.Node, error) { return nil, errors.New("its own error") },
		"gives no result":       func(*Scope, *gorgonia.Node) (*gorgonia.Node, error) { return nil, nil },
		"its result has shape":  func(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return gorgonia.Sum(x) },
		"its expression failed": func(_ *Scope, x *gorgonia.Node) (*gorgonia.Node, error) { return must(gorgonia.Mul(x, x)), nil },
		"two weights named": func(s *Scope, x *gorgonia.Node) (*gorgonia.Node, error) {
			return gorgonia.Mul(x, must(gorgonia.Mul(s.Weight("a", Constant(1)), s.Weight("a", Constant(1)))))
		},
	} {
		_, err := nn.Build(nn.Sequential(Register("faulty", expression), nn.Dense(2)), smallImages, nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "faulty") {
			t.Errorf("got %v, want %q and the layer's name", err, want)
		}
	}
}

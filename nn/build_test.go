package nn

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/dense"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
)

var pets = []string{"cat", "dog", "fish"}

func images(height, width, channels int) data.Preprocess {
	return data.Preprocess{Height: height, Width: width, Channels: channels}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func stepNames(m *Model) (names []string) {
	for _, step := range m.steps {
		names = append(names, step.Name)
	}
	return names
}

func TestBlocksFlattenToNamedNodes(t *testing.T) {
	model := must(Build(Sequential(
		Conv(4, 3), ReLU(),
		Named("down", Residual(Conv(8, 3, Stride(2)), BatchNorm())),
		Concat(Sequential(), Depthwise(3)),
		SqueezeExcite(2, ReLU(), Sigmoid()),
		Named("fc", Dense(Classes)),
	), images(9, 7, 3), pets))
	var got []string
	for _, step := range model.Steps() {
		got = append(got, step.Name+"("+strings.Join(step.Inputs, ",")+") "+step.Output.String())
	}
	want := []string{
		"conv1(input) 9x7x4", "relu1(conv1) 9x7x4",
		"down.conv1(relu1) 5x4x8", "down.batchnorm1(down.conv1) 5x4x8",
		"down.downsample.0(relu1) 5x4x8", "down.downsample.1(down.downsample.0) 5x4x8",
		"down.add1(down.batchnorm1,down.downsample.1) 5x4x8",
		"conv2(down.add1) 5x4x8", "concat1(down.add1,conv2) 5x4x16",
		"se.globalavgpool1(concat1) 1x1x16", "se.conv_reduce(se.globalavgpool1) 1x1x2", "se.relu1(se.conv_reduce) 1x1x2",
		"se.conv_expand(se.relu1) 1x1x16", "se.sigmoid1(se.conv_expand) 1x1x16", "se.multiply1(concat1,se.sigmoid1) 5x4x16",
		"fc(se.multiply1) 1x1x3",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	weights := model.tensors()
	if slices.Max(weights["down.batchnorm1.weight"].Data) != 0 || slices.Min(weights["down.downsample.1.weight"].Data) != 1 {
		t.Error("the norm that ends a residual branch, and no other, should start at zero")
	}
}

// The cases are TensorFlow's rule worked by hand: total = max((ceil(size/stride)-1)*stride + reach - size, 0).
func TestSamePaddingPutsTheOddPixelLast(t *testing.T) {
	for _, c := range []struct{ size, kernel, stride, dilation, before, after, out int }{
		{5, 3, 1, 1, 1, 1, 5}, {5, 2, 1, 1, 0, 1, 5}, {224, 3, 2, 1, 0, 1, 112}, {225, 3, 2, 1, 1, 1, 113},
		{100, 5, 2, 1, 1, 2, 50}, {8, 1, 4, 1, 0, 0, 2}, {6, 3, 1, 2, 2, 2, 6}, {1, 7, 1, 1, 3, 3, 1},
	} {
		op, in := Conv(1, c.kernel, Stride(c.stride), Dilation(c.dilation)), Shape{H: c.size, W: c.size, C: 1}
		window := op.resolve(graph.Shape(in), Pair{1, 1})
		out := must(Build(Sequential(op, GlobalAvgPool()), data.Preprocess{Height: in.H, Width: in.W, Channels: in.C}, nil)).steps[0].Output
		if window.Before != [2]int{c.before, c.before} || window.After != [2]int{c.after, c.after} || out.H != c.out {
			t.Errorf("%+v: got %+v and %v", c, window, out)
		}
	}
}

func TestFaultsNameTheLayer(t *testing.T) {
	for want, network := range map[string]Layer{
		"layer 3 (conv): a 5x5 kernel does not fit a 3x3 input; use a larger size": Sequential(MaxPool(2), MaxPool(2), Conv(4, 5, Pad(0))),

		`layer 1 (conv "stem"): 2 groups do not divide 3`: Named("stem", Conv(4, 3).Grouped(2)),
		`layer 2 (add in "b"): it adds two inputs`:        Named("b", Add(Sequential(), Conv(4, 3))),
		"layer 1 (dense): it has 0 units":                 Dense(0),
		"layer 1 (dropout): its rate is 1":                Dropout(1),
		"its name is taken":                               Sequential(Named("a", ReLU()), Named("a", ReLU())),
		`it reads "later"`:                                Nodes{{"a", []string{"later"}, ReLU()}, {"later", nil, ReLU()}},
		`(relu "a"): nothing reads`:                       Nodes{{"a", nil, ReLU()}, {"b", []string{Input}, Dense(3)}},
		"it takes one input, not 2":                       Nodes{{"a", []string{Input, Input}, Dense(3)}},
		"ends in 1x1x5 values, but there are 3 classes":   Dense(5),
		"no layers":                     Sequential(),
		"not a layer":                   Sequential(nil),
		"it is empty":                   Concat(),
		"no initialisation":             DenseOp{Units: 3, Init: "lecun"},
		"limit of 536870912 parameters": Dense(math.MaxInt),
		"limit of 10000 layers":         Sequential(slices.Repeat([]Layer{ReLU()}, limit.Layers+1)...),
		`"mine" is not registered`:      CustomOp{Name: "mine"},
	} {
		_, err := Build(network, images(12, 12, 3), pets)
		wantError(t, err, want)
	}
	_, err := Build(Dense(2), images(1, 1, 1), []string{"a", "a"})
	wantError(t, err, `two classes have the label "a"`)
	_, err = graph.Of(new(Model))
	wantError(t, err, "no network")
}

func TestInitialisation(t *testing.T) {
	const inputs, outputs = 3 * 5 * 5, 400 * 5 * 5
	build := func(options ...BuildOption) *Model {
		return must(Build(Sequential(Conv(400, 5), GlobalAvgPool()), images(5, 5, 3), nil, options...))
	}
	for init, want := range map[Init]float64{"": 1.0 / 3 / inputs, He: 2.0 / inputs, Xavier: 2.0 / (inputs + outputs)} {
		values := build(Initialise(init)).steps[0].params[0].Data
		var variance float64
		for _, value := range values {
			variance += float64(value*value) / float64(len(values))
		}
		if math.Abs(variance/want-1) > 0.03 {
			t.Errorf("%q: the variance is %g, want %g", init, variance, want)
		}
	}
	if one := build(Seed(1)).Version(); one != build(Seed(1)).Version() || one == build(Seed(2)).Version() {
		t.Error("the seed, and nothing else, should pick the weights")
	}
}

func TestGivenWeightsMustFit(t *testing.T) {
	weight, bias := dense.Wrap([]int{3, 1}, []float32{1, 2, 3}), dense.Wrap([]int{3}, make([]float32, 3))
	for want, weights := range map[string]map[string]*tensor.Dense{
		`have no "dense1.bias"`:       {"dense1.weight": weight},
		"has shape [3], where [3 1]":  {"dense1.weight": bias, "dense1.bias": bias},
		`"more", which no layer uses`: {"dense1.weight": weight, "dense1.bias": bias, "more": bias},
	} {
		_, err := Build(Dense(3), images(1, 1, 1), pets, WithWeights(weights))
		wantError(t, err, want)
	}
}

func TestWeightsShareMemoryAndClonesDoNot(t *testing.T) {
	model := must(Build(Dense(3), images(1, 1, 1), pets))
	clone := must(model.Clone())
	model.Weights()["dense1.bias"].Float32s()[0] = 42
	if got := model.steps[0].lowered.(graph.Dense).Bias.Data[0]; got != 42 {
		t.Errorf("the graph's bias is %g", got)
	}
	if clone.Version() == model.Version() {
		t.Error("the clone changed too")
	}
}

func TestCustomLayersLoadOnlyWhereRegistered(t *testing.T) {
	Register("scale", func(in Shape, settings json.RawMessage) (Definition, error) {
		var size int
		err := json.Unmarshal(settings, &size)
		return Definition{Output: in, Weights: []WeightSpec{{"gain", []int{size}, constant(2)}}}, err
	})
	model := must(Build(Sequential(CustomOp{"scale", json.RawMessage("2")}, Dense(3)), images(2, 2, 1), pets))
	file := zipped(model)
	if got := must(unzip(file)).tensors()["custom1.gain"].Data; !slices.Equal(got, []float32{2, 2}) {
		t.Errorf("its weights are %v", got)
	}
	registry.Delete("scale")
	_, err := unzip(file)
	wantError(t, err, `the custom layer "scale" is not registered`)
}

package nn_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/explain"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

func transformer(layers string) (*nn.Model, error) {
	network, err := nn.ParseArchitecture([]byte("layers: [{conv: {filters: 6, kernel: 4, stride: 4}}, " + layers + ", dense: classes]"))
	if err != nil {
		return nil, err
	}
	return nn.Build(network, data.Preprocess{Height: 8, Width: 12, Channels: 3}, []string{"a", "b"})
}

func TestATransformerKeepsItsWeightsAtAnotherSize(t *testing.T) {
	model, err := transformer("tokens: {registers: 2}, residual: [conv: [18, 1], attention: 2], tokenpool: both")
	if err != nil {
		t.Fatal(err)
	}
	adapted, changes, err := model.Adapt([]string{"x", "y", "z"}, data.Preprocess{Height: 20, Width: 4, Channels: 3}, 1)
	if err != nil || !slices.Equal(changes.New, []string{"dense1"}) {
		t.Fatalf("the new layers are %v (%v)", changes.New, err)
	}
	var file bytes.Buffer
	if err := adapted.Write(&file); err != nil {
		t.Fatal(err)
	}
	back, err := nn.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	steps := back.Steps()
	if steps[1].Op != (nn.TokensOp{Class: true, Registers: 2, Grid: nn.Pair{2, 3}}) || steps[1].Output != (nn.Shape{H: 1, W: 8, C: 6}) ||
		steps[5].Op != (nn.TokenPoolOp{Pooling: nn.ClassAndMean, Prefix: 3}) || steps[5].Output.C != 12 {
		t.Errorf("the tokens are %+v, and their pool is %+v", steps[1], steps[5])
	}
	for i, param := range graph.Layers(model)[1].State() {
		if !slices.Equal(graph.Layers(back)[1].State()[i].Data, param.Data) {
			t.Errorf("%s has changed", param.Name)
		}
	}
}

func TestAHeadlessTransformerGainsFeaturesFromBeforeItsLastBlock(t *testing.T) {
	const width, rows, columns = 6, 5, 8
	pre := data.Preprocess{Height: rows, Width: columns, Channels: 3}
	block := nn.Sequential(nn.Residual(nn.LayerNorm(), nn.Conv(3*width, 1), nn.Attention(2), nn.Conv(width, 1)), nn.Residual(nn.Conv(width, 1), nn.GELU()))
	backbone, err := nn.Build(nn.Sequential(nn.Conv(width, 1), nn.TokensOp{Class: true, Registers: 1},
		nn.Named("first", block), nn.Named("last", block), nn.LayerNorm(), nn.TokenPool(nn.ClassAndMean)), pre, nil, nn.Initialise(nn.He))
	if err != nil {
		t.Fatal(err)
	}
	backbone.Headless = true
	adapted, _, err := backbone.Adapt([]string{"a", "b"}, pre, 1)
	if err != nil {
		t.Fatal(err)
	}
	image := make([]float32, pre.Len())
	for i := range image {
		image[i] = float32(math.Sin(float64(i * i)))
	}
	through := func(model *nn.Model, layer string) []float64 {
		whole, _ := graph.Of(model)
		depth, _ := model.Depth(layer)
		return backendtest.Predict(&graph.Graph{Nodes: whole.Nodes[:depth+1]}, image)
	}
	var centre, all [width][]float64
	for patch, token := range slices.Collect(slices.Chunk(through(backbone, "first"), width))[2:] {
		mean, deviation := stat.PopMeanStdDev(token, nil)
		for c, value := range token {
			all[c] = append(all[c], (value-mean)/deviation)
			if y, x := patch/columns, patch%columns; y >= 1 && y < 4 && x >= 2 && x < 6 {
				centre[c] = append(centre[c], all[c][patch])
			}
		}
	}
	want := slices.Concat(through(backbone, nn.Backbone)[:width], make([]float64, 2*width))
	for c := range width {
		want[width+c], want[2*width+c] = stat.Mean(centre[c], nil), stat.PopStdDev(all[c], nil)
	}
	if got := through(adapted, nn.Backbone); !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("the features are %v, want %v", got, want)
	}
	if explainer, err := explain.New(adapted); err != nil || explainer.Layer() != "first.add2" {
		t.Errorf("its heat maps are not of the last patches that have a say (%v)", err)
	}
}

func TestMisplacedTransformerLayersAreRefused(t *testing.T) {
	for layers, want := range map[string]string{
		"tokenpool: {prefix: 0}":              "not a map of 2x3x6",
		"tokenpool":                           "put a tokens layer before it",
		"tokens, attention: 3":                "6 channels are not a query, a key and a value for each of 3 heads",
		"tokens, attention: 0":                "each of 0 heads",
		"tokens, tokenpool: max":              `there is no pooling "max"`,
		"tokens, tokenpool: {prefix: 7}":      "leaves no patch among 7 tokens",
		"tokens: {class: false}, tokenpool":   `"tokens1" makes no class token`,
		"tokens: {registers: -1}":             "empty shape",
		"tokens: {grid: [-2, -3]}, tokenpool": "is not a whole number above 0",
	} {
		if _, err := transformer(layers); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want %q", layers, err, want)
		}
	}
}

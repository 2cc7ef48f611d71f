package nn_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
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

package onnx

import (
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/nn"
)

var threeByFour = data.Preprocess{Height: 3, Width: 4, Channels: 1}

func TestAMultiLabelModelComesBack(t *testing.T) {
	model, err := nn.Build(nn.Dense(3), threeByFour, []string{"a", "b", "c"})
	Check(t, err)
	model.MultiLabel, model.LabelThresholds, model.Temperature = true, []float32{0.2, 0.5, 0.75}, 2
	content, err := Encode(model)
	Check(t, err)
	x := randomImages(model, 2)
	for name, change := range map[string]func(*modelProto){
		"as it is": func(file *modelProto) {
			expect.Equal(t, "outputs", names(file.Graph.Outputs), []string{"logits", "probabilities"})
		},
		"rewritten":   func(file *modelProto) { file.Graph.Nodes[0].Name = "other" },
		"sigmoid end": func(file *modelProto) { file.Graph.Outputs = file.Graph.Outputs[1:] },
	} {
		back, err := Decode(changed(t, content, change))
		Check(t, err)
		expect.Equal(t, name, back.OutputKind(), nn.MultiLabel)
		expect.Equal(t, name, back.LabelThresholds, model.LabelThresholds)
		expectClose(t, name, logits(t, back, x), logits(t, model, x), 1e-6)
	}
	bare, err := Decode(changed(t, content, func(file *modelProto) { file.Metadata = nil }), asItComes)
	Check(t, err)
	expect.Equal(t, "with no metadata", bare.OutputKind(), nn.MultiLabel)
}

func TestTheOutputKindOfAFileFromElsewhere(t *testing.T) {
	sigmoids := nn.Sequential(nn.Dense(3), nn.Sigmoid())
	for name, c := range map[string]struct {
		network nn.Layer
		options []Option
		want    nn.OutputKind
	}{
		"sigmoids":           {sigmoids, nil, nn.MultiLabel},
		"sigmoids, but told": {sigmoids, []Option{MultiLabel(false)}, nn.OneClass},
		"logits":             {nn.Dense(3), nil, nn.OneClass},
		"logits, but told":   {nn.Dense(3), []Option{MultiLabel(true)}, nn.MultiLabel},
		"one sigmoid":        {nn.Sequential(nn.Dense(1), nn.Sigmoid()), []Option{MultiLabel(true)}, nn.OneClass},
	} {
		source, err := nn.Build(c.network, threeByFour, nil)
		Check(t, err)
		content, err := Encode(source)
		Check(t, err)
		model, err := Decode(changed(t, content, func(file *modelProto) { file.Metadata = nil }), append(c.options, asItComes)...)
		Check(t, err)
		expect.Equal(t, name, model.OutputKind(), c.want)
		if name == "sigmoids" {
			x, got := randomImages(model, 1), make([]float32, 3)
			model.OutputKind().Probabilities(got, logits(t, model, x), 1)
			expectClose(t, name, got, logits(t, source, x), 1e-6)
		}
	}
}

package onnx

import (
	"reflect"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/nn"
)

func TestRecallThresholdsAreExportedAndComeBack(t *testing.T) {
	model, err := nn.Build(nn.Dense(nn.Classes), data.Preprocess{Height: 2, Width: 2, Channels: 1}, []string{"good", "crack", "dent"})
	Check(t, err)
	model.Temperature, model.Recall = 2, []nn.RecallThreshold{{Class: "crack", Target: 0.95, Threshold: 0.125}}
	content, err := Encode(model)
	Check(t, err)
	file := &modelProto{}
	Check(t, file.unmarshal(content))
	expect.Equal(t, "outputs", names(file.Graph.Outputs), []string{"logits", "class"})

	back, err := Decode(content)
	Check(t, err)
	if back.Version() != model.Version() || back.Temperature != 2 || !reflect.DeepEqual(back.Recall, model.Recall) {
		t.Errorf("it came back with %v and a temperature of %g", back.Recall, back.Temperature)
	}
	renamed, err := Decode(content, Labels("gut", "Riss", "Delle"))
	Check(t, err)
	expect.Equal(t, "the answer under other labels", renamed.Answer([]float32{0.5, 0.125, 0.375}), 1)
}

package main

import (
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

func TestABackboneWithNoHeadOnlyFineTunes(t *testing.T) {
	inTrainingFolder(t)
	backbone, err := nn.Build(nn.Sequential(nn.Conv(8, 3), nn.ReLU(), nn.Conv(8, 1), nn.GlobalAvgPool()), data.Preprocess{Height: 12, Width: 12, Channels: 3}, nil)
	if err == nil {
		backbone.Headless = true
		err = backbone.Save("backbone.zip")
	}
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range [][]string{
		{"predict", "photos"}, {"eval", "--data", "photos"}, {"export", "--out", "a.onnx"}, {"quantize", "--data", "photos", "--out", "a.zip"},
	} {
		runCLI(t, append(command, "--model", "backbone.zip", "--json")...).expect(t, exitFailure, "a backbone with no head", "--from")
	}
	runCLI(t, "inspect", "backbone.zip").expect(t, exitDone, "no head, which gives 8 features")
	runCLI(t, "bench", "train", "backbone.zip", "--seconds", "0.01").expect(t, exitDone)
	runCLI(t, "finetune", "--from", "backbone.zip", "--data", "photos", "--freeze", "backbone").expect(t, exitDone)
	tuned, err := nn.Load("model.zip")
	if err != nil {
		t.Fatal(err)
	}
	if tuned.Headless || !tuned.Weights()["conv2.weight"].Eq(backbone.Weights()["conv2.weight"]) || tuned.Scores.Accuracy != 1 {
		t.Errorf("the backbone's last layer was not kept under a new head; the scores are %+v", tuned.Scores)
	}
}

func TestTheZooGivesCostsAndModelsToTime(t *testing.T) {
	runCLI(t, "zoo", "--json").expect(t, exitDone, `"multiply_adds":794000`)
	runCLI(t, "zoo", "--timm").expect(t, exitDone, "resnext50_32x4d\n")
	runCLI(t, "bench", "infer", "zoo/lenet5", "--seconds", "0.01").expect(t, exitDone, "28x28x1")
	runCLI(t, "bench", "infer", "zoo/lenet5", "--classes", "3").expect(t, exitWrongUse, "has its own")
	runCLI(t, "bench", "infer", "timm/regnety_002.pycls_in1k").expect(t, exitFailure, "regnety_002", ".onnx")
}

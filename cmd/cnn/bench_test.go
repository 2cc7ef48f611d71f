package main

import (
	"testing"

	"github.com/cnn/cnn/internal/backend/device"
)

func TestBenchTimesAModelFile(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--epochs", "1")...).expect(t, exitDone)
	runCLI(t, "export", "--model", "model.zip", "--out", "model.onnx").expect(t, exitDone)
	runCLI(t, "quantize", "--model", "model.zip", "--data", "photos", "--out", "small.zip").expect(t, exitDone)
	quantized := map[bool]string{true: "int8", false: "fp32"}[device.Backend{Device: device.CPU}.Has(device.Int8)]
	for _, c := range [][3]string{
		{"infer", "model.zip", "fp32"}, {"infer", "model.onnx", "fp32"}, {"infer", "small.zip", quantized}, {"train", "model.zip", ""},
	} {
		result := lastJSON[benchResult](t, runCLI(t, "bench", c[0], c[1], "--seconds", "0.01", "--json").expect(t, exitDone))
		if result.Input != "12x12x3" || result.ImagesPerSecond <= 0 || c[2] != "" && result.Precision != c[2] {
			t.Errorf("%v gave %+v", c, result)
		}
	}
	runCLI(t, "bench", "infer", "model.zip", "--size", "8").expect(t, exitWrongUse, "has its own")
	runCLI(t, "bench", "infer", "small.zip", "--precision", "fp32").expect(t, exitWrongUse, "quantized")
	runCLI(t, "bench", "infer", "absent.zip").expect(t, exitFailure, "absent.zip")
}

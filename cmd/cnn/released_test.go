package main

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"github.com/cnn/cnn/infer"
)

// The first release wrote these models and gave these answers. None may ever be made again.
func TestModelsOfTheFirstReleaseGiveItsAnswers(t *testing.T) {
	t.Setenv("CNN_ISA", "portable")
	const folder = "../../testdata/released/"
	for model, answer := range map[string]string{
		folder + "model.zip":  "model.zip.json",
		folder + "int8.zip":   "int8.zip.json",
		folder + "model.onnx": "model.onnx.json",
		"../../train/learn/testdata/released/models/0311cbff-5346-4f3c-a073-b17cf5856a4d.zip": "learned.json",
	} {
		var got, want infer.Prediction
		stored, err := os.ReadFile(folder + answer)
		if err == nil {
			err = json.Unmarshal(stored, &want)
		}
		if err != nil {
			t.Fatal(err)
		}
		out := runCLI(t, "predict", "--json", "--top", "10", "--model", model, format1Picture).expect(t, exitDone)
		if err := json.Unmarshal([]byte(out.stdout), &got); err != nil || len(got.Top) != len(want.Top) {
			t.Fatalf("%s gives %s (%v)", model, out.stdout, err)
		}
		for i, class := range want.Top {
			if got.Top[i].Label != class.Label || math.Abs(float64(got.Top[i].Probability/class.Probability-1)) > 1e-4 {
				t.Errorf("%s gives %v, and gave %v", model, got.Top[i], class)
			}
		}
	}
}

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestEvalAsksForTheLabelsThatAnONNXFileLacks(t *testing.T) {
	model, err := filepath.Abs(foreignONNX)
	inTrainingFolder(t)
	if err != nil || os.Rename("photos/red", "photos/1") != nil || os.Rename("photos/blue", "photos/5") != nil {
		t.Fatal("cannot number the folders", err)
	}
	args := []string{"eval", "--model", model, "--onnx-scaling", "0..1", "--data", "photos"}
	runCLI(t, args...).expect(t, exitFailure, "does not name its 5 classes", "--onnx-labels")
	runCLI(t, append(args, "--onnx-labels", "1,2,3,4,5")...).expect(t, exitDone, "on 30 images")
	runCLI(t, "predict", "--model", model, "--onnx-scaling", "0..1", "photos/1").expect(t, exitDone, "an output's position")
}

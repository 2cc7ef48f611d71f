package main

import (
	"os"
	"testing"
	"time"
)

func TestOutNeverReplacesAnInput(t *testing.T) {
	inTrainingFolder(t)
	putFile(t, "input.zip", "the only copy")
	putFile(t, "recipe.yaml", "epochs: 1\n")
	for _, args := range [][]string{
		trainArgs("--val", "input.zip", "--out", "./input.zip"),
		trainArgs("--out", "net.yaml"),
		trainArgs("--recipe", "recipe.yaml", "--out", "recipe.yaml"),
		{"quantize", "--model", "input.zip", "--data", "photos", "--out", "input.zip"},
		{"quantize", "--model", "zoo/lenet5", "--data", "input.zip", "--out", "input.zip"},
	} {
		runCLI(t, args...).expect(t, exitWrongUse, "would replace the")
	}
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", "photos", "--out", "int8.onnx").expect(t, exitWrongUse, "cnn export")
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", "photos", "--out", "").expect(t, exitWrongUse, "--out is empty")
}

func TestResumeTakesTheLatestUnfinishedRun(t *testing.T) {
	t.Chdir(t.TempDir())
	for age, name := range []string{"other.zip.ckpt", "model-2.zip", "model-2.zip.ckpt", "model-4.zip.ckpt", "model.zip.ckpt"} {
		putFile(t, name, "")
		if err := os.Chtimes(name, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	if resumed, fresh := defaultModelName(true), defaultModelName(false); resumed != "model-4.zip" || fresh != "model-3.zip" {
		t.Errorf("a resumed run goes to %s and a new one to %s", resumed, fresh)
	}
}

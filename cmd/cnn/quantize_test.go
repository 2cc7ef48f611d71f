package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/cnn/cnn/data/sample"
)

func TestQuantizeKeepsTheAccuracy(t *testing.T) {
	digits, err := sample.Digits()
	if err != nil {
		t.Fatal(err)
	}
	digits, _ = digits.PerClass(20, 1)
	folder, plain, out := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "int8.zip")
	for i := range digits.Len() {
		class := filepath.Join(folder, digits.Classes()[digits.Label(i)])
		file, err := digits.Bytes(i)
		if err != nil || os.MkdirAll(class, 0o700) != nil || os.WriteFile(filepath.Join(class, strconv.Itoa(i)+".png"), file, 0o600) != nil {
			t.Fatalf("cannot write image %d (%v)", i, err)
		}
		putFile(t, filepath.Join(plain, strconv.Itoa(i)+".png"), string(file))
	}
	printed := runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", folder, "--out", out, "--json").expect(t, exitDone).stdout
	var result map[string]any
	if err := json.Unmarshal([]byte(printed), &result); err != nil {
		t.Fatal(err)
	}
	if before, after := result["accuracy_before"].(float64), result["accuracy"].(float64); before < 0.98 || after < before-0.01 {
		t.Errorf("got %s", printed)
	}
	runCLI(t, "inspect", out).expect(t, exitDone, "parameters, int8")
	runCLI(t, "predict", "--model", out, filepath.Join(folder, "7")).expect(t, exitDone, "\t7\t")

	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", filepath.Join(folder, "7"), "--out", out).expect(t, exitFailure, "of the model's 10 classes", `"0"`)
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", plain, "--out", out).expect(t, exitDone, "no class folders", "of 200 images, in 10 classes", "Wrote")
	if err := os.Rename(filepath.Join(folder, "0"), filepath.Join(folder, "nought")); err != nil {
		t.Fatal(err)
	}
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", folder, "--out", out).expect(t, exitDone, "was not measured", "Wrote")
	runCLI(t, "predict", "--model", out, filepath.Join(folder, "7")).expect(t, exitDone, "\t7\t")
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", t.TempDir(), "--out", out).expect(t, exitFailure, "no images")
	runCLI(t, "quantize", "--model", "zoo/lenet5", "--data", folder, "--out", filepath.Dir(out)).expect(t, exitFailure, "cannot write")
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/backend/device"
)

const (
	format1Model   = "../../testdata/format1/model.zip"
	format1Picture = "../../testdata/format1/picture.png"
)

// copyStart copies at most n bytes of a file.
func copyStart(t *testing.T, from, to string, n int) {
	t.Helper()
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content[:min(n, len(content))], 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestPredictGoesOnPastABadImage(t *testing.T) {
	folder := t.TempDir()
	for name, size := range map[string]int{"a.png": 1 << 20, "b.png": 60, "c.png": 1 << 20} {
		copyStart(t, format1Picture, filepath.Join(folder, name), size)
	}
	out := runCLI(t, "predict", "--model", format1Model, folder, "--json", "--top", "2").expect(t, exitFailure, "1 of 3 images")
	lines := strings.Split(strings.TrimSpace(out.stdout), "\n")
	for i, name := range []string{"a.png", "b.png", "c.png"} {
		var got struct {
			ID, Error string
			infer.Prediction
		}
		err, bad := json.Unmarshal([]byte(lines[i]), &got), name == "b.png"
		if err != nil || got.ID != filepath.Join(folder, name) || bad != (got.Error != "") || bad == (len(got.Top) == 2) {
			t.Errorf("line %d is %s (%v)", i+1, lines[i], err)
		}
	}
	out = runCLI(t, "predict", "--model", format1Model, format1Picture).expect(t, exitDone, "%")
	if fields := strings.Split(out.stdout, "\t"); len(fields) != 3 || fields[0] != format1Picture {
		t.Errorf("the plain line is %q", out.stdout)
	}
}

func TestPredictNamesWhatIsWrong(t *testing.T) {
	cut := filepath.Join(t.TempDir(), "cut.zip")
	copyStart(t, format1Model, cut, 5000)
	runCLI(t, "predict", "--model", cut, format1Picture).expect(t, exitFailure, cut, "cut off")
	runCLI(t, "inspect", cut).expect(t, exitFailure, cut, "cut off")
	runCLI(t, "predict", "--model", format1Model, "nowhere").expect(t, exitFailure, "nowhere")
	runCLI(t, "predict", "--model", format1Model, t.TempDir()).expect(t, exitFailure, "no images")
	runCLI(t, "predict", "--model", format1Model).expect(t, exitWrongUse, "at least one image")
	runCLI(t, "predict", "--model", format1Model, "--top", "0", format1Picture).expect(t, exitWrongUse, "--top")
	runCLI(t, "predict", format1Picture).expect(t, exitWrongUse, "model")
}

func TestInspectAModel(t *testing.T) {
	runCLI(t, "inspect", format1Model).expect(t, exitDone, "conv 3x3, stride 2x2", "4: circle, square", "accuracy 25.00%", `{"seed":4}`)
	renamed := filepath.Join(t.TempDir(), "model")
	copyStart(t, format1Model, renamed, 1<<20)
	runCLI(t, "inspect", renamed, "--json").expect(t, exitDone, `"architecture":"every-layer"`, `"temperature":1.5`)
}

func TestZooListsModels(t *testing.T) {
	runCLI(t, "zoo").expect(t, exitDone, "cnn14", "zoo/resnet18", "46.8 MB", "71.49%", "Apache-2.0")
	runCLI(t, "zoo", "--json").expect(t, exitDone, `"model":"zoo/lenet5"`)
}

func TestEveryCommandTakesTheSamePrecisions(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--epochs", "1")...).expect(t, exitDone)
	runCLI(t, "quantize", "--model", "model.zip", "--data", "photos", "--out", "small.zip").expect(t, exitDone)
	can, status := device.CPU.Capabilities(), map[bool]int{true: exitDone, false: exitWrongUse}
	for _, c := range []struct {
		model, precision string
		works            bool
	}{
		{"model.zip", "AUTO", true}, {"model.zip", "fp32", true}, {"model.zip", "bf16", can.BFloat16},
		{"model.zip", "fp16", false}, {"small.zip", "int8", can.Int8}, {"model.zip", "int16", can.Int16},
	} {
		for _, command := range [][]string{
			{"predict", "photos", "--model"}, {"eval", "--data", "photos", "--model"}, {"bench", "infer", "--seconds", "0.01"},
		} {
			runCLI(t, append(command, c.model, "--precision", c.precision)...).expect(t, status[c.works])
		}
	}
	runCLI(t, "predict", "photos", "--model", "model.zip", "--precision", "int8").expect(t, exitWrongUse, `--precision "int8"`)
}

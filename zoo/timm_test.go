package zoo

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/nn"
)

func need(t *testing.T, variable, what string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("set %s %s", variable, what)
	}
	return os.Getenv(variable)
}

func timmName(entry Entry) string { return strings.TrimPrefix(entry.Pretrained.Repository, "timm/") }

func runTimm(t *testing.T, job, folder string, entries []Entry) {
	t.Helper()
	args := []string{"testdata/timm_reference.py", job, folder}
	for _, entry := range entries {
		args = append(args, timmName(entry))
	}
	python := need(t, "CNN_PYTHON", "to a Python with timm")
	if output, err := exec.CommandContext(t.Context(), python, args...).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func readTensors(path string) map[string]safetensors.Tensor {
	file := must(os.ReadFile(path))
	return must(safetensors.Read(bytes.NewReader(file), int64(len(file))))
}

// With CNN_HUB the weights are the real ones. Without it they are random, and need no network.
func TestLogitsMatchTimm(t *testing.T) {
	entries := slices.DeleteFunc(catalogue(), func(e Entry) bool { return e.Pretrained == nil || e.Pretrained.Repository == "" })
	job, folder := "random", t.TempDir()
	if os.Getenv("CNN_HUB") != "" {
		job = "pretrained"
	}
	runTimm(t, job, folder, entries)
	for _, entry := range entries {
		t.Run(entry.Name, func(t *testing.T) {
			path := filepath.Join(folder, timmName(entry))
			var model *nn.Model
			if job == "pretrained" {
				model = must(Open(t.Context(), prefix+entry.Name))
			} else {
				model = must(fromTimm(entry.Architecture, data.Preprocess{Height: 224, Width: 224, Channels: 3}, readTensors(path+".weights")))
			}
			recorded := readTensors(path + ".logits")
			for _, batch := range []int{1, 2} {
				plan := must(device.CPU.NewInference(must(graph.Of(model)), backend.Options{Batch: batch}))
				got := backendtest.Run(plan, recorded["input"].Data[:batch*model.Input().Size()])
				var worst, largest float64
				for i, want := range recorded["logits"].Data[:batch*1000] {
					worst, largest = max(worst, math.Abs(float64(got[i]-want))), max(largest, math.Abs(float64(want)))
				}
				t.Logf("%s weights, batch %d: logits up to %.3g differ by at most %.2g", job, batch, largest, worst)
				if !(worst <= 1e-3*min(largest, 1)) {
					t.Fail()
				}
			}
		})
	}
}

func TestTopClassAgreesWithTimmOnCaltech(t *testing.T) {
	need(t, "CNN_HUB", "to let tests download pretrained weights")
	all := must(data.List(t.Context(), filepath.Join(need(t, "CNN_DATASETS", "to the folder of data sets"), "101_ObjectCategories")))
	files := make([]string, 1000)
	for i := range files {
		files[i] = all.Name(i * all.Len() / len(files))
	}
	folder := t.TempDir()
	must(0, os.WriteFile(filepath.Join(folder, "files.txt"), []byte(strings.Join(files, "\n")), 0o600))
	for _, name := range []string{"resnet18", "resnet50"} {
		t.Run(name, func(t *testing.T) {
			entry, _ := find(name)
			runTimm(t, "classify", folder, []Entry{entry})
			var want []int
			must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, timmName(entry)+".json"))), &want))
			model, agreed := must(Open(t.Context(), prefix+name)), 0
			for i, result := range must(infer.New(model)).PredictFiles(t.Context(), files) {
				if must(result, result.Err).Label == model.Labels[want[i]] {
					agreed++
				}
			}
			t.Logf("%d of %d agree", agreed, len(files))
			if agreed < len(files)*99/100 {
				t.Fail()
			}
		})
	}
}

package onnx

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/backendtest"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

// The helpers with exported names serve the external tests too.

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(setting.WithFlags(err), text) {
			t.Errorf("got the error %v, want one with %q", err, text)
		}
	}
}

// Python runs a script of testdata, or skips the test.
func Python(t *testing.T, script string, args ...string) {
	t.Helper()
	python := os.Getenv("CNN_PYTHON")
	if python == "" {
		t.Skip("set CNN_PYTHON to a Python with torch, timm, onnx, onnxscript and onnxruntime")
	}
	if output, err := exec.CommandContext(t.Context(), python, append([]string{filepath.Join("testdata", script)}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

func readFloats(t testing.TB, path string) []float32 {
	t.Helper()
	raw, err := os.ReadFile(path)
	Check(t, err)
	values := make([]float32, len(raw)/4)
	_, err = binary.Decode(raw, binary.LittleEndian, values)
	Check(t, err)
	return values
}

// expectClose allows the given share of the largest wanted value, or of 1.
func expectClose(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: %d values, want %d", what, len(got), len(want))
	}
	largest := 1.0
	for _, value := range want {
		if size := math.Abs(float64(value)); size <= math.MaxFloat32 {
			largest = max(largest, size)
		}
	}
	for i := range want {
		if cmp.Compare(got[i], want[i]) != 0 && !(math.Abs(float64(got[i]-want[i])) <= tolerance*largest) {
			t.Fatalf("%s: value %d is %g, want %g", what, i, got[i], want[i])
		}
	}
}

func runGraph(t testing.TB, network *graph.Graph, x []float32) []float32 {
	t.Helper()
	plan, err := device.CPU.NewInference(network, backend.Options{Batch: len(x) / network.Shape(graph.Input).Size()})
	Check(t, err)
	return backendtest.Run(plan, x)
}

// logits runs a model on preprocessed images with the channels last.
func logits(t testing.TB, model *nn.Model, x []float32) []float32 {
	t.Helper()
	network, err := graph.Of(model)
	Check(t, err)
	y := runGraph(t, network, x)
	for i := range y {
		if model.Temperature != 0 {
			y[i] /= model.Temperature
		}
	}
	return y
}

func logSoftmax(logits []float32, classes int) (result []float32) {
	for row := range slices.Chunk(logits, classes) {
		top, sum := float64(slices.Max(row)), 0.0
		for _, z := range row {
			sum += math.Exp(float64(z) - top)
		}
		for _, z := range row {
			result = append(result, float32(float64(z)-top-math.Log(sum)))
		}
	}
	return result
}

func softmax(logits []float32, classes int) []float32 {
	result := logSoftmax(logits, classes)
	for i, value := range result {
		result[i] = float32(math.Exp(float64(value)))
	}
	return result
}

func randomImages(model *nn.Model, images int) []float32 {
	x, random := make([]float32, images*model.Input().Size()), rand.New(rand.NewPCG(1, 1))
	for i := range x {
		x[i] = float32(random.NormFloat64())
	}
	return x
}

// ExpectRuntimeAgrees exports each model, and checks ONNX Runtime's answers against the engine's.
func ExpectRuntimeAgrees(t *testing.T, models map[string]*nn.Model) {
	t.Helper()
	const images = 3
	folder := t.TempDir()
	for name, model := range models {
		Check(t, Export(model, filepath.Join(folder, name+".onnx")))
		raw, err := binary.Append(nil, binary.LittleEndian, randomImages(model, images))
		Check(t, err)
		Check(t, os.WriteFile(filepath.Join(folder, name+".input"), raw, 0o600))
	}
	Python(t, "run_exported.py", folder)
	for name, model := range models {
		expectClose(t, name, logits(t, model, randomImages(model, images)), readFloats(t, filepath.Join(folder, name+".output")), 1e-4)
	}
}

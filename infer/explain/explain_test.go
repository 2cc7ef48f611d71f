package explain

import (
	"encoding/json"
	"errors"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

const (
	format1 = "../../testdata/format1"
	picture = format1 + "/picture.png"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// wantMaps compares a model's heat maps with what gradcam.py printed.
func wantMaps(t *testing.T, explainer *Explainer, printed []byte) {
	t.Helper()
	var want struct {
		Layer string
		Maps  [][]float32
	}
	if err := json.Unmarshal(printed, &want); err != nil || want.Layer != explainer.Layer() {
		t.Fatalf("the maps are of %s, and PyTorch's of %s (%v)", explainer.Layer(), want.Layer, err)
	}
	if slices.Max(slices.Concat(want.Maps...)) != 1 {
		t.Fatal("all of PyTorch's maps are blank")
	}
	for class, values := range want.Maps {
		got := must(explainer.Heat(must(os.ReadFile(picture)), class)).Values
		if !slices.EqualFunc(got, values, func(a, b float32) bool { return math.Abs(float64(a-b)) < 2e-3 }) {
			t.Errorf("class %d:\n%v, and PyTorch has\n%v", class, got, values)
		}
	}
}

func TestHeatMatchesRecordedPyTorch(t *testing.T) {
	wantMaps(t, must(New(must(nn.Load(format1+"/model.zip")))), must(os.ReadFile("testdata/format1.json")))
}

func TestHeatMatchesPyTorchOnTheZoo(t *testing.T) {
	python := os.Getenv("CNN_PYTHON")
	if python == "" {
		t.Skip("set CNN_PYTHON to a Python with torch")
	}
	// The first averages its last map, and the second has dense layers and dropout above it.
	for _, network := range []nn.Layer{must(zoo.Architecture("resnet18")), must(zoo.Architecture("cnn14")), transformer(nn.ClassToken)} {
		pre := data.Preprocess{Height: 128, Width: 160, Channels: 3}
		model, path := must(nn.Build(network, pre, []string{"a", "b", "c"})), filepath.Join(t.TempDir(), "model.zip")
		if err := model.Save(path); err != nil {
			t.Fatal(err)
		}
		explainer := must(New(model))
		script := exec.CommandContext(t.Context(), python, "-B", "testdata/gradcam.py", path, picture, explainer.Layer())
		script.Env, script.Stderr = append(os.Environ(), "PYTHONPATH="+format1), os.Stderr
		wantMaps(t, explainer, must(script.Output()))
	}
}

func TestTheLayerIsTheLastMapOfSomeSize(t *testing.T) {
	layer := func(side int, layers ...nn.Layer) (string, error) {
		network := nn.Sequential(append(layers, nn.Dense(2))...)
		explainer, err := New(must(nn.Build(network, data.Preprocess{Height: side, Width: side, Channels: 1}, nil)))
		if err != nil {
			return "", err
		}
		return explainer.Layer(), nil
	}
	halve := nn.Conv(4, 3, nn.Stride(2))
	for side, want := range map[int]string{32: "relu2", 8: "relu1", 4: "relu1"} {
		if got, err := layer(side, halve, nn.ReLU(), halve, nn.ReLU(), nn.MaxPool(1)); got != want {
			t.Errorf("at %d pixels the layer is %q (%v), want %s", side, got, err, want)
		}
	}
	if _, err := layer(8, nn.ReLU(), nn.Dense(4)); !errors.Is(err, ErrNoMap) {
		t.Errorf("a network of dense layers gives %v", err)
	}
}

// transformer has positions for another grid than any that it is given, larger one way and smaller the other.
func transformer(pooling nn.Pooling) nn.Layer {
	block := nn.Residual(nn.Conv(36, 1), nn.Attention(2), nn.Tanh(), nn.Conv(12, 1))
	return nn.Sequential(nn.Conv(12, 16, nn.Stride(16)), nn.TokensOp{Class: true, Registers: 2, Grid: nn.Pair{13, 3}},
		nn.Named("first", block), nn.Named("last", block), nn.TokenPool(pooling), nn.Dense(nn.Classes))
}

func TestATransformersMapIsOfPatchesThatHaveASay(t *testing.T) {
	for pooling, want := range map[nn.Pooling]string{nn.ClassToken: "first.add1", nn.MeanPatch: "last.add1", nn.ClassAndMean: "last.add1"} {
		explainer := must(New(must(nn.Build(transformer(pooling), data.Preprocess{Height: 64, Width: 80, Channels: 3}, []string{"a", "b"}))))
		a, b := must(explainer.Heat(must(os.ReadFile(picture)), 0)), must(explainer.Heat(must(os.ReadFile(picture)), 1))
		if explainer.Layer() != want || a.Height != 4 || a.Width != 5 || len(a.Values) != 20 || slices.Max(slices.Concat(a.Values, b.Values)) != 1 {
			t.Errorf("pooling by %s, the maps are of %s, want %s: %v and %v", pooling, explainer.Layer(), want, a, b)
		}
	}
}

func TestHeatLiesWhereItBelongsOnTheFrame(t *testing.T) {
	frame := must(Frame(must(os.ReadFile(picture)), data.Preprocess{Height: 10, Width: 20, Fit: data.Crop}, 100))
	if frame.Bounds() != image.Rect(0, 0, 100, 50) {
		t.Fatalf("the frame of a cropping network is %v", frame.Bounds())
	}
	drawn := Heat{Height: 2, Width: 3, Values: []float32{0, 0, 1, 0, 0, 0}}.Over(frame)
	for _, corner := range []image.Point{{0, 0}, {99, 0}, {0, 49}, {99, 49}} {
		if red, _, blue, _ := drawn.At(corner.X, corner.Y).RGBA(); red > blue != (corner == image.Pt(99, 0)) {
			t.Errorf("the corner %v has red %d and blue %d", corner, red, blue)
		}
	}
}

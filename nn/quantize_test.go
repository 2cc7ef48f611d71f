package nn

import (
	"archive/zip"
	"bytes"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/safetensors"
)

func TestQuantizedModelsStayCloseAndSurviveSaving(t *testing.T) {
	for seed := range uint64(50) {
		source := randomModel(seed)
		version, x := source.Version(), noise(20*source.input.Size())
		model := must(QuantizeOn(source, x))
		if loaded := must(unzip(zipped(model))); !reflect.DeepEqual(loaded, model) || loaded.Version() != model.Version() {
			t.Fatalf("seed %d: saving changed %v", seed, stepNames(model))
		}
		if source.Version() != version || source.Quantized() || !must(model.Clone()).Quantized() {
			t.Fatalf("seed %d: only the copy and its clones should be quantized", seed)
		}
		for name, original := range source.tensors() {
			halfLevel := max(slices.Max(original.Data), -slices.Min(original.Data)) / topLevel * 0.501
			near := func(a, b float32) bool { return math.Abs(float64(a-b)) <= float64(halfLevel) }
			if !slices.EqualFunc(original.Data, model.tensors()[name].Data, near) {
				t.Fatalf("seed %d: %s moved by more than half a level", seed, name)
			}
		}
	}
}

func TestQuantizedZip(t *testing.T) {
	source := must(Build(Sequential(Conv(64, 3), ReLU(), Depthwise(3), Conv(128, 3), ReLU(), GlobalAvgPool(), Dense(3)), images(8, 8, 3), pets))
	clear(source.tensors()["conv3.weight"].Data[:64*9]) // A dead filter has no scale of its own.
	x := noise(4 * source.input.Size())
	model := must(QuantizeOn(source, x))
	if len(zipped(model)) > len(zipped(source))*3/10 || len(model.ranges) != 3 {
		t.Errorf("%d bytes became %d, with ranges %v", len(zipped(source)), len(zipped(model)), model.ranges)
	}
	got, want := run(must(graph.Of(model)), x[:192]), run(must(graph.Of(source)), x[:192])
	if slices.Equal(got, want) || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.005 }) {
		t.Errorf("the logits are %v, and were %v", got, want)
	}
	if adapted, _, err := model.Adapt(pets, model.Preprocess, 0); err != nil || adapted.Quantized() {
		t.Errorf("a model to fine-tune is quantized (%v)", err)
	}

	content := entries(zipped(model))
	manifest := content[manifestEntry]
	content[manifestEntry] = bytes.Replace(manifest, []byte(`"conv3": [`), []byte(`"relu1": [`), 1)
	_, err := unzip(rezip(content, zip.Store))
	wantError(t, err, `layer "relu1" cannot have the int8 range`)

	tensors := model.storedTensors()
	delete(tensors, "conv3.weight"+scaleSuffix)
	var weights bytes.Buffer
	must(0, safetensors.Write(&weights, tensors))
	_, err = unzip(rezip(map[string][]byte{manifestEntry: manifest, weightsEntry: weights.Bytes()}, zip.Store))
	wantError(t, err, "a scale for each of its rows")
}

func TestQuantizeNeedsImages(t *testing.T) {
	_, err := Quantize(t.Context(), randomModel(0), nil)
	wantError(t, err, "typical images")
}

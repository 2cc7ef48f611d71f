package zoo

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(setting.WithFlags(err), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func build(name string, in nn.Shape, classes int) (*nn.Model, error) {
	labels := strings.Split(imageNetLabels, "\n")[:classes]
	return nn.Build(must(Architecture(name)), data.Preprocess{Height: in.H, Width: in.W, Channels: in.C}, labels)
}

// The counts are PyTorch's and timm's for the same networks. VGG-16 is too big for a quick test.
func TestParameterCounts(t *testing.T) {
	for _, c := range []struct {
		name                string
		classes, parameters int
	}{
		{"mlp", 10, 795_010}, {"lenet5", 10, 61_706}, {"cnn14", 101, 3_931_557}, {"small", 102, 1_231_494},
		{"resnet18", 1000, 11_689_512}, {"ResNet-34", 1000, 21_797_672}, {"zoo/resnet50", 1000, 25_557_032},
		{"mobilenetv3_large_100", 1000, 5_483_032}, {"efficientnet-b0", 1000, 5_288_548},
	} {
		if got := must(build(c.name, must(Architecture(c.name)).Input, c.classes)).Parameters(); got != c.parameters {
			t.Errorf("%s has %d parameters, want %d", c.name, got, c.parameters)
		}
	}
}

func TestArchitecturesFitOtherSizes(t *testing.T) {
	for _, in := range []nn.Shape{{H: 1, W: 1, C: 1}, {H: 28, W: 28, C: 1}, {H: 3, W: 200, C: 3}, {H: 97, W: 131, C: 3}, {H: 720, W: 1280, C: 3}} {
		for _, name := range []string{"small", "wide", "resnet18", "mobilenetv3"} {
			if _, err := build(name, in, 2); err != nil {
				t.Errorf("%s at %v: %v", name, in, err)
			}
		}
	}
}

func TestNamesThatLeadNowhere(t *testing.T) {
	mockHub(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) })
	t.Chdir(t.TempDir())
	for name, want := range map[string]string{
		"zoo/resnet19": "the zoo has zoo/lenet5, ", "zoo/cnn14": "--arch cnn14", "resnet18": "is called zoo/resnet18",
		"timm/swin_tiny_patch4_window7_224.ms_in1k": "torch.onnx.export", "timm/resnet50": "the tag", "timm/gone.zip": "does not exist",
		"timm/resnet50.a/../../b": "the tag", `timm/resnet50.a\..`: "the tag", "timm/resnet50...": "the tag", "timm/resnet50.a?b": "the tag",
		"timm/../resnet50.a": "is not one of", "timm/": "is not one of",
		"gone.zip": "gone.zip", "gone.onnx": "gone.onnx",
	} {
		_, err := Open(t.Context(), name)
		wantError(t, err, want)
	}
	_, err := Architecture("resnet19")
	wantError(t, err, "a YAML file or one of mlp, lenet5")
}

func TestAFolderCalledZooIsNotHidden(t *testing.T) {
	t.Chdir(t.TempDir())
	model := must(build("lenet5", nn.Shape{H: 28, W: 28, C: 1}, 3))
	must(0, os.Mkdir("zoo", 0o700))
	must(0, model.Save(filepath.Join("zoo", "mine.zip")))
	if must(Open(t.Context(), "zoo/mine.zip")).Version() != model.Version() {
		t.Error("another model was opened")
	}
}

func TestTimmPreprocess(t *testing.T) {
	config := `{"pretrained_cfg": {"input_size": [3, 224, 192], "test_input_size": [3, 288, 288], "interpolation": "bicubic",
		"crop_pct": 0.95, "test_crop_pct": 1.0, "crop_mode": "center", "mean": [0.1, 0.2, 0.3], "std": [1, 2, 3]}}`
	want := data.Preprocess{
		Height: 224, Width: 192, Channels: 3, Fit: data.Crop, CropFraction: 0.95, Filter: data.Bicubic,
		Mean: []float32{0.1, 0.2, 0.3}, Std: []float32{1, 2, 3},
	}
	preprocess := func(edits ...string) (data.Preprocess, error) {
		return must(readTimmConfig(strings.NewReader(strings.NewReplacer(edits...).Replace(config)))).preprocess()
	}
	if got := must(preprocess()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if got := must(preprocess("center", "squash", "0.95", "1")); got.Fit != data.Squash {
		t.Errorf("got %+v", got)
	}
	for _, mode := range []string{"border", "squash"} { // The second crops after it squashes.
		_, err := preprocess("center", mode)
		wantError(t, err, mode)
	}
}

// The figures are from timm's model cards.
func TestMultiplyAdds(t *testing.T) {
	if got := must(nn.Measure(must(Architecture("deit_small_patch16_224")), photos, 1000)).MultiplyAdds; got/1e7 != 459 {
		t.Errorf("DeiT-S costs %d, want 4.6e9", got)
	}
	for name, want := range map[string]float64{"resnet50": 4.1e9, "efficientnetv2_s": 5.4e9, "convnext_tiny": 4.47e9} {
		entry, _ := find(name)
		if got := float64(must(entry.MultiplyAdds())); math.Abs(got-want) > 0.02*want {
			t.Errorf("%s costs %g, want %g", name, got, want)
		}
	}
}

package onnx

import (
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// waves is the image that testdata/from_zoo.py gives to ONNX Runtime.
func waves(model *nn.Model) []float32 {
	x := make([]float32, model.Input().Size())
	for i := range x {
		x[i] = float32(math.Sin(float64(i)))
	}
	return x
}

func TestFilesAsFoundGiveONNXRuntimesAnswers(t *testing.T) {
	paths, err := filepath.Glob("testdata/found/*.onnx")
	if len(paths) == 0 {
		t.Fatal("no models", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			name, _, _ := strings.Cut(filepath.Base(path), ".")
			pre, tolerance := data.Preprocess{}, 1e-5
			if name == "open-axes" {
				pre.Height, pre.Width = 12, 12
			} else if strings.HasPrefix(name, "half") { // ONNX Runtime rounds to float16 on the way, and we do not.
				tolerance = roundings[float16Type]
			}
			model, err := Import(path, Preprocess(pre))
			Check(t, err)
			expectClose(t, "logits", logits(t, model, waves(model)), readFloats(t, "testdata/found/"+name+".output"), tolerance)
		})
	}
}

func TestAYOLOClassifierNeedsNoOptions(t *testing.T) {
	model, err := Import("testdata/found/names.onnx")
	Check(t, err)
	want := data.Preprocess{Height: 32, Width: 32, Channels: 3, Fit: data.Crop}
	if !slices.Equal(model.Labels, []string{"bar", "box", "disc"}) || !reflect.DeepEqual(model.Preprocess, want) {
		t.Errorf("labels %q and preprocessing %+v", model.Labels, model.Preprocess)
	}

	model, err = Decode(edited(t, "found/names.onnx", func(file *modelProto) {
		dims := file.Graph.Inputs[0].Type.Tensor.Shape.Dims
		*dims[2], *dims[3] = dimProto{Name: "height"}, dimProto{Name: "width"}
		file.Metadata = append(file.Metadata, &entryProto{"imgsz", "[20, 30]"})
	}))
	Check(t, err)
	if want = (data.Preprocess{Height: 20, Width: 30, Channels: 3, Fit: data.Squash}); !reflect.DeepEqual(model.Preprocess, want) {
		t.Errorf("with an open size, the preprocessing is %+v", model.Preprocess)
	}

	withoutTask := edited(t, "found/names.onnx", func(file *modelProto) { file.Metadata = file.Metadata[1:] })
	_, err = Decode(withoutTask)
	expectError(t, err, "--onnx-scaling")
	model, err = Decode(withoutTask, asItComes)
	if Check(t, err); model.Labels[2] != "disc" {
		t.Errorf("labels %q", model.Labels)
	}
}

func TestYOLONamesAreReadAsPythonPrintsThem(t *testing.T) {
	for text, want := range map[string][]string{
		`{0: "potter's wheel", 1: 'a, 2: "b"', 2: '猫\xa0\'"\\'}`: {"potter's wheel", `a, 2: "b"`, "猫\u00a0'\"\\"},

		`{0: 'a', 2: 'b'}`: nil, `{0: 'a'`: nil, `Ada and Grace`: nil, ``: nil,
	} {
		if got := yoloNames(text); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

func TestOpenChannelsComeFromTheFirstConvolution(t *testing.T) {
	for _, name := range []string{"plain.script.onnx", "blocks.keras.onnx"} {
		stated, err := Import("testdata/"+name, asItComes)
		Check(t, err)
		open, err := Decode(edited(t, name, func(file *modelProto) {
			for _, dim := range file.Graph.Inputs[0].Type.Tensor.Shape.Dims[1:] {
				*dim = dimProto{Name: "any"}
			}
		}), Preprocess(data.Preprocess{Height: stated.Input().H, Width: stated.Input().W}))
		Check(t, err)
		expectClose(t, name, logits(t, open, waves(open)), logits(t, stated, waves(stated)), 0)
	}
}

func TestNodesMayComeInAnyOrder(t *testing.T) {
	model, err := Decode(edited(t, "found/caffe.onnx", func(file *modelProto) { slices.Reverse(file.Graph.Nodes) }), asItComes)
	Check(t, err)
	expectClose(t, "logits", logits(t, model, waves(model)), readFloats(t, "testdata/found/caffe.output"), 1e-5)
}

func TestOnlyChannelsAreCut(t *testing.T) {
	_, err := Decode(edited(t, "found/split.onnx", func(file *modelProto) { nodeOf(file, "Split").Attributes[0].Int = 2 }))
	expectError(t, err, "(Split)", "only the channels")
}

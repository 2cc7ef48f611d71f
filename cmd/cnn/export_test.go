package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn/onnx"
)

const foreignONNX = "../../nn/onnx/testdata/branches.dynamo.onnx"

func TestExportKeepsWhatTheONNXFlagsSay(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.onnx")
	runCLI(t, "export", "--model", foreignONNX, "--out", out).expect(t, exitFailure, "does not state its preprocessing", "--onnx-scaling")
	runCLI(t, "export", "--model", foreignONNX, "--out", out, "--onnx-scaling", "caffe", "--onnx-mean", "1,2,3",
		"--onnx-fit", "pad", "--onnx-labels", "a, b,c,d,e").expect(t, exitDone, "input [batch, 3, 19, 13], logits [batch, 5]")

	model, err := onnx.Import(out)
	if err != nil {
		t.Fatal(err)
	}
	want := data.Preprocess{Height: 19, Width: 13, Channels: 3, Fit: data.Pad, BGR: true, Range: 255, Mean: []float32{3, 2, 1}}
	if !reflect.DeepEqual(model.Preprocess, want) || !slices.Equal(model.Labels, []string{"a", "b", "c", "d", "e"}) {
		t.Errorf("got %+v and %q", model.Preprocess, model.Labels)
	}
}

func TestExportNamesWrongUse(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.onnx")
	runCLI(t, "export", "--model", foreignONNX, "--out", "model.zip").expect(t, exitWrongUse, "must end in .onnx")
	for want, flags := range map[string][]string{
		`no scaling "0-1"`:     {"--onnx-scaling", "0-1"},
		"must be HxW":          {"--onnx-scaling", "0..1", "--onnx-size", "big"},
		"need --onnx-scaling":  {"--onnx-size", "19x13"},
		"labels.txt":           {"--onnx-labels", "labels.txt"},
		"one of them is empty": {"--onnx-labels", "a,,b"},
	} {
		runCLI(t, append([]string{"export", "--model", foreignONNX, "--out", out}, flags...)...).expect(t, exitWrongUse, want)
	}
}

func TestLabelFilesAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "labels.txt")
	for _, content := range []string{"a,b\né", "\ufeffa,b \r\n\r\né\r\n\r\n", "\xff\xfea\x00,\x00b\x00\n\x00\xe9\x00"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if labels, err := readLabels(path); !slices.Equal(labels, []string{"a,b", "é"}) {
			t.Errorf("%q gave %q, %v", content, labels, err)
		}
	}
}

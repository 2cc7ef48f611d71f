package onnx_test

import (
	"image"
	"image/color"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/nn/onnx"
	"github.com/cnn/cnn/train"
)

// stripes makes noisy pictures with stripes that run across, down or not at all.
func stripes(t *testing.T) *data.Set {
	t.Helper()
	var examples []data.Example
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		picture, class, phase := image.NewRGBA(image.Rect(0, 0, 13, 19)), i%3, random.IntN(6)
		for y := range 19 {
			for x := range 13 {
				light := 130 * (([]int{y, x, 0}[class] + phase) / 3 % 2)
				noisy := func() uint8 { return uint8(light + random.IntN(120)) }
				picture.Set(x, y, color.RGBA{noisy(), noisy(), noisy(), 255})
			}
		}
		examples = append(examples, data.Example{Class: []string{"across", "down", "plain"}[class], Image: picture})
	}
	set, err := data.New(examples)
	onnx.Check(t, err)
	return set
}

func TestFromPyTorchThroughAFineTuneToONNXRuntime(t *testing.T) {
	folder := t.TempDir()
	onnx.Python(t, "from_torch.py", folder)
	onnx.ExpectFrameworksAnswers(t, folder, 1e-5)

	scaling, err := onnx.Scaling("imagenet")
	onnx.Check(t, err)
	tuned := map[string]*nn.Model{}
	for name, path := range map[string]string{
		"dynamo": filepath.Join(folder, "branches.dynamo.onnx"),
		"script": filepath.Join(folder, "branches.script.onnx"),
		"keras":  "testdata/blocks.keras.onnx",
	} {
		pre := scaling
		if name == "keras" { // It takes grey images.
			pre = data.Preprocess{}
		}
		source, err := onnx.Import(path, onnx.Preprocess(pre))
		onnx.Check(t, err)
		model, err := train.FineTune(t.Context(), source, stripes(t), train.Epochs(20), train.Augment(), train.Seed(1))
		onnx.Check(t, err)
		if model.Scores.Accuracy < 0.9 {
			t.Errorf("%s: accuracy %.2f after fine-tuning", name, model.Scores.Accuracy)
		}
		if slices.Equal(graph.Layers(model)[0].State()[0].Data, graph.Layers(source)[0].State()[0].Data) {
			t.Errorf("%s: the first layer has not learnt", name)
		}
		tuned[name] = model
	}
	onnx.ExpectRuntimeAgrees(t, tuned)
}

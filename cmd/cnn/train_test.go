package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

// inTrainingFolder moves the test to a new folder with photos/blue, photos/red and a small net.yaml.
func inTrainingFolder(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	random := rand.New(rand.NewPCG(1, 1))
	for class, tint := range map[string]color.RGBA{"red": {150, 0, 0, 255}, "blue": {0, 0, 150, 255}} {
		for i := range 15 {
			picture := image.NewRGBA(image.Rect(0, 0, 12, 12))
			for k := range 12 * 12 {
				level := uint8(random.IntN(100))
				picture.Set(k%12, k/12, color.RGBA{tint.R + level, level, tint.B + level, 255})
			}
			var file bytes.Buffer
			if err := png.Encode(&file, picture); err != nil {
				t.Fatal(err)
			}
			putFile(t, fmt.Sprintf("photos/%s/%d.png", class, i), file.String())
		}
	}
	putFile(t, "net.yaml", "layers:\n  - conv: {filters: 8, kernel: 3}\n  - batchnorm\n  - relu\n  - globalavgpool\n  - dense: classes\n")
}

func putFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func trainArgs(more ...string) []string {
	args := []string{"train", "--size", "12x12", "--lr", "0.02", "--epochs", "8"}
	for _, usual := range [][]string{{"--data", "photos"}, {"--arch", "net.yaml"}} {
		if !slices.Contains(more, usual[0]) {
			args = append(args, usual...)
		}
	}
	return append(args, more...)
}

// lastJSON checks that every line of the output is JSON, and decodes the last.
func lastJSON[T any](t *testing.T, o outcome) (result T) {
	t.Helper()
	var last string
	for last = range strings.Lines(o.stdout) {
		if !json.Valid([]byte(last)) {
			t.Fatalf("%q is not JSON", last)
		}
	}
	if err := json.Unmarshal([]byte(last), &result); err != nil {
		t.Fatalf("%q: %v", last, err)
	}
	return result
}

func weightsVersion(t *testing.T, path string) string {
	t.Helper()
	model, err := nn.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return model.Version()
}

func TestTrainEvalAndFinetune(t *testing.T) {
	inTrainingFolder(t)
	putFile(t, "photos/red/broken.jpg", "\xff\xd8\xff")
	trained := lastJSON[trainingResult](t, runCLI(t, trainArgs("--json")...).expect(t, exitDone, "broken.jpg"))
	if trained.Model != "model.zip" || *trained.Accuracy != 1 || *trained.MeanClassAccuracy != 1 || fmt.Sprint(trained.Classes) != "[blue red]" ||
		trained.TrainImages != 24 || trained.ValImages != 6 || len(trained.Skipped) != 1 || trained.Seconds <= 0 {
		t.Errorf("got %+v", trained)
	}

	runCLI(t, "eval", "--model", "model.zip", "--data", "photos").expect(t, exitDone, "Left out 24", "RECALL", "Confusion", "Accuracy 100.00%")
	scored := lastJSON[train.Evaluation](t, runCLI(t, "eval", "--model", "model.zip", "--data", "photos", "--json").expect(t, exitDone))
	if scored.Images != 6 || fmt.Sprint(scored.Confusion) != "[[3 0] [0 3]]" || len(scored.Skipped) != 1 || scored.PerClass[1].Class != "red" {
		t.Errorf("got %+v", scored)
	}

	whole, err := filepath.Abs("model.zip")
	if err != nil {
		t.Fatal(err)
	}
	runCLI(t, "finetune", "--from", whole, "--data", filepath.Join(filepath.Dir(whole), "photos"), "--epochs", "1").
		expect(t, exitDone, "Saved model-2.zip", "cnn predict --model model-2.zip")
	if content, err := os.ReadFile("model-2.zip"); err != nil || bytes.Contains(content, []byte(filepath.Dir(whole))) {
		t.Errorf("the model names a folder of this machine, or is missing: %v", err)
	}
}

func TestFinetuneWithoutData(t *testing.T) {
	t.Chdir(t.TempDir())
	o := runCLI(t, "finetune", "--from", "zoo/lenet5", "--epochs", "2", "--json").expect(t, exitDone, "Fashion-MNIST")
	if result := lastJSON[trainingResult](t, o); *result.Accuracy < 0.7 || len(result.Classes) != 10 {
		t.Errorf("accuracy %g on %v", *result.Accuracy, result.Classes)
	}
}

func TestTrainingFaultsAreNamed(t *testing.T) {
	inTrainingFolder(t)
	putFile(t, "cut.zip", "PK\x03\x04\x14\x00")
	putFile(t, "typo.yaml", "epoch: 3\n")
	for _, c := range []struct {
		args   []string
		status int
		text   string
	}{
		{[]string{"train"}, exitWrongUse, `"data"`},
		{trainArgs("--data", ""), exitWrongUse, "--data is empty"},
		{trainArgs("--data", "nowhere"), exitFailure, "nowhere"},
		{trainArgs("--data", "cut.zip"), exitFailure, "cut.zip"},
		{trainArgs("--data", "cut.zip", "--out", "cut.zip"), exitWrongUse, "would replace the data"},
		{trainArgs("--epocs", "1"), exitWrongUse, "--epocs"},
		{trainArgs("--epochs", "0"), exitWrongUse, `--epochs "0"`},
		{trainArgs("--precision", "fp16"), exitWrongUse, "fp32"},
		{trainArgs("--arch", "alexnet"), exitWrongUse, "alexnet"},
		{trainArgs("--recipe", "typo.yaml"), exitWrongUse, "line 1: epoch"},
		{trainArgs("--exclude", "green"), exitFailure, "green"},
		{trainArgs("--val", "elsewhere"), exitFailure, "elsewhere"},
		{trainArgs("--arch", "lenet5", "--size", "4x4"), exitFailure, "does not fit"},
		{trainArgs("--out", "cut.zip/model.zip"), exitFailure, "cut.zip/model.zip"},
		{trainArgs("--out", "photos"), exitWrongUse, "photos"},
		{[]string{"finetune", "--from", "cut.zip"}, exitFailure, "cut off"},
		{[]string{"finetune", "--from", "zoo/lenet5", "--freeze", "layer9"}, exitWrongUse, "layer9"},
		{[]string{"eval", "--model", "cut.zip", "--data", "photos"}, exitFailure, "cut.zip"},
		{[]string{"eval", "--model", "zoo/lenet5", "--data", "photos"}, exitFailure, "blue"},
		{[]string{"eval", "--model", "zoo/lenet5", "--data", "photos", "--exclude", "red", "--exclude", "blue"}, exitFailure, "no images to score"},
		{[]string{"bench", "run", "lenet5"}, exitWrongUse, "train or infer"},
		{[]string{"bench", "train", "lenet5", "--batch", "0"}, exitWrongUse, "--batch"},
		{[]string{"bench", "train", "lenet5", "--precision", "int8"}, exitWrongUse, "for inference"},
		{[]string{"bench", "infer", "lenet5", "--precision", "fp16"}, exitWrongUse, "fp32"},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) {
			if o := runCLI(t, c.args...).expect(t, c.status, c.text); strings.Contains(o.stderr, "Plan:") {
				t.Errorf("it was said only after training had started:\n%s", o.stderr)
			}
		})
	}
	runCLI(t, trainArgs("--optimizer", "sgd", "--lr", "1e12")...).expect(t, exitFailure, "diverged", "--lr")
	if fileExists("model.zip") {
		t.Error("a failed run left a model")
	}
}

// cancellingWriter ends a context when a text is written to it.
type cancellingWriter struct {
	bytes.Buffer
	text   string
	cancel func()
}

func (w *cancellingWriter) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(w.text)) {
		w.cancel()
	}
	return w.Buffer.Write(p)
}

func TestInterruptKeepsOutAndResumes(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--out", "unbroken.zip")...).expect(t, exitDone)
	runCLI(t, trainArgs("--out", "my model.zip", "--seed", "5")...).expect(t, exitDone)
	served := weightsVersion(t, "my model.zip")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output := &cancellingWriter{text: "Epoch 4/8", cancel: cancel}
	status := run(ctx, trainArgs("--out", "my model.zip"), output, output)
	outcome{status: status, stderr: output.String()}.expect(t, exitFailure, "my model.zip.ckpt", "--resume --out 'my model.zip'")
	if weightsVersion(t, "my model.zip") != served {
		t.Error("--out changed before the run completed")
	}
	runCLI(t, "eval", "--model", "my model.zip.ckpt", "--data", "photos").expect(t, exitDone, "on 6 images")
	runCLI(t, trainArgs("--out", "my model.zip", "--resume", "--batch", "3")...).expect(t, exitFailure, "--batch was 8 and is now 3")
	runCLI(t, trainArgs("--out", "my model.zip", "--resume")...).expect(t, exitDone, "Resuming")
	if weightsVersion(t, "my model.zip") != weightsVersion(t, "unbroken.zip") || fileExists("my model.zip.ckpt") {
		t.Error("the resumed run ended with other weights, or left its checkpoint")
	}
}

func TestBench(t *testing.T) {
	for _, job := range []string{"train", "infer"} {
		args := []string{"bench", job, "lenet5", "--batch", "5", "--seconds", "0.01", "--threads", "1", "--size", "32x30", "--precision", "fp32"}
		result := lastJSON[benchResult](t, runCLI(t, append(args, "--json")...).expect(t, exitDone))
		if result.ImagesPerSecond <= 0 || result.Precision != "fp32" || result.ISA == "" || result.Threads != 1 || result.Input != "32x30x1" {
			t.Errorf("got %+v", result)
		}
		runCLI(t, append(args, "--profile")...).expect(t, exitDone, "conv2", "total", "images/s")
	}
}

func TestBenchRunsThePrecisionThatItReports(t *testing.T) {
	can := device.CPU.Capabilities()
	for precision, available := range map[string]bool{"bf16": can.BFloat16, "int16": can.Int16, "int8": can.Int8} {
		o := runCLI(t, "bench", "infer", "small", "--size", "8", "--batch", "8", "--seconds", "0.01", "--precision", precision, "--profile", "--json")
		if !available {
			o.expect(t, exitWrongUse, "has no "+precision)
			continue
		}
		result := lastJSON[benchResult](t, o.expect(t, exitDone))
		used := slices.ContainsFunc(result.Profile, func(row profileRow) bool { return strings.Contains(row.Algorithm, precision) })
		if result.Precision != precision || !used {
			t.Errorf("asked for %s and got %+v", precision, result)
		}
	}
}

// On one random image, the check of cnn quantize would keep layers in float, or refuse the model.
func TestBenchInInt8TakesOneImage(t *testing.T) {
	if !device.CPU.Capabilities().Int8 {
		t.Skip("the processor has no int8")
	}
	o := runCLI(t, "bench", "infer", "cnn14", "--batch", "1", "--seconds", "0.01", "--precision", "int8", "--profile", "--json")
	rows := lastJSON[benchResult](t, o.expect(t, exitDone)).Profile
	for _, row := range rows[len(rows)-3 : len(rows)-1] { // the dense layers
		if row.Algorithm != "direct int8" {
			t.Errorf("got %+v", row)
		}
	}
}

func TestArchFromTheZooIsTheSameArchitecture(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, "train", "--data", "photos", "--epochs", "1", "--arch", "lenet5").expect(t, exitDone)
	runCLI(t, "train", "--data", "photos", "--epochs", "1", "--arch", "zoo/lenet5").expect(t, exitDone, "random weights", "cnn finetune")
	if weightsVersion(t, "model.zip") != weightsVersion(t, "model-2.zip") {
		t.Error("the two names trained differently")
	}
}

func TestGroupsCountInEveryKindOfSplit(t *testing.T) {
	inTrainingFolder(t)
	grouped := func(more ...string) outcome {
		return runCLI(t, trainArgs(append(more, "--epochs", "1", "--group-by", `(\d+)\.png`)...)...)
	}
	grouped().expect(t, exitDone, "24 images to train on, 6 held out")
	// All but one image of each class are in one group, which is trained on in part and so not scored.
	runCLI(t, trainArgs("--epochs", "1", "--group-by", `/(?:1?[1-9]|10)(\.png)`, "--per-class", "8", "--val", "rest")...).
		expect(t, exitDone, "16 images to train on, 2 held out")
	if err := errors.Join(os.MkdirAll("set/val/red", 0o700), os.Rename("photos/red/0.png", "set/val/red/0.png"), os.Rename("photos", "set/train")); err != nil {
		t.Fatal(err)
	}
	grouped("--data", "set").expect(t, exitDone, "1 of 1 held-out images are not scored")
}

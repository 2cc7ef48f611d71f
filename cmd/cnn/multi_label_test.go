package main

import (
	"bytes"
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

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/train"
)

// putTints writes tints.csv, whose images 0 to 3 have no label, red, blue and both, and so on.
func putTints(t *testing.T) {
	t.Helper()
	random, table := rand.New(rand.NewPCG(1, 1)), "image,red,blue\n"
	for i := range 80 {
		red, blue := uint8(i%2), uint8(i/2%2)
		picture := image.NewRGBA(image.Rect(0, 0, 12, 12))
		for k := range 12 * 12 {
			level := uint8(random.IntN(100))
			picture.Set(k%12, k/12, color.RGBA{150*red + level, level, 150*blue + level, 255})
		}
		var file bytes.Buffer
		expect.NoError(t, png.Encode(&file, picture))
		putFile(t, fmt.Sprintf("tints/%d.png", i), file.String())
		table += fmt.Sprintf("tints/%d.png,%d,%d\n", i, red, blue)
	}
	putFile(t, "tints.csv", table)
}

func TestSeveralLabelsFromTheTableToTheAnswer(t *testing.T) {
	inTrainingFolder(t)
	putTints(t)
	trained := runCLI(t, trainArgs("--data", "tints.csv", "--val", "0.3", "--json")...).expect(t, exitDone, "20 images with several labels")
	if result := lastJSON[trainingResult](t, trained); *result.MeanAveragePrecision < 0.99 || len(result.LabelThresholds) != 2 {
		t.Errorf("training gave %s", trained.stdout)
	}
	runCLI(t, "export", "--model", "model.zip", "--out", "model.onnx").expect(t, exitDone)
	runCLI(t, "quantize", "--model", "model.zip", "--data", "tints.csv", "--out", "int8.zip").expect(t, exitDone, "Mean average precision")
	for _, model := range []string{"model.zip", "model.onnx", "int8.zip"} {
		for i, want := range [][]string{{}, {"red"}, {"blue"}, {"blue", "red"}} {
			got := lastJSON[infer.Prediction](t, runCLI(t, "predict", "--model", model, "--json", fmt.Sprintf("tints/%d.png", i)))
			slices.Sort(got.Labels)
			expect.Equal(t, model, got.Labels, want)
		}
		scores := lastJSON[train.Evaluation](t, runCLI(t, "eval", "--model", model, "--data", "tints.csv", "--json"))
		expect.Equal(t, model, []float64{float64(scores.Images), scores.MeanAveragePrecision}, []float64{24, 1})
	}
	runCLI(t, "inspect", "model.zip").expect(t, exitDone, "several to an image", "mean average precision")

	// The sheet of the model's answers is the table again.
	runCLI(t, "predict", "--model", "model.zip", "tints", "--csv", "answers.csv", "--sort", "sorted").expect(t, exitDone, "0.png\t(none)")
	sheet, err := data.Open("answers.csv")
	expect.NoError(t, err)
	expect.Equal(t, "the sheet", append(sheet.Counts(), sheet.Len()), []int{40, 40, 80})
	sorted, err := filepath.Glob("sorted/*/[03].png")
	expect.NoError(t, err)
	expect.Equal(t, "sorted", filepath.ToSlash(strings.Join(sorted, " ")), "sorted/_none/0.png sorted/blue/3.png sorted/red/3.png")

	putFile(t, "wrong.csv", "image,labels\ntints/0.png,red|blue\ntints/1.png,\ntints/2.png,red\n")
	runCLI(t, "eval", "--model", "model.zip", "--data", "wrong.csv", "--include-trained", "--report", "report.html").expect(t, exitDone, "FALSE ALARMS")
	page, err := os.ReadFile("report.html")
	expect.NoError(t, err)
	expect.Mentions(t, string(page), "mean average precision", `blue &#43; red</bdi> taken for <bdi class="guess">no label`, "is not searched")

	putFile(t, "clean.csv", "image,labels\ntints/0.png,[]\ntints/4.png,\n")
	runCLI(t, "inspect", "clean.csv").expect(t, exitDone, "2 with no label")
	runCLI(t, "eval", "--model", "model.zip", "--data", "clean.csv", "--include-trained", "--report", "report.html").expect(t, exitDone, "all labels right 100")
	runCLI(t, "quantize", "--model", "model.zip", "--data", "clean.csv", "--out", "int8.zip").expect(t, exitFailure, "add a few")
	runCLI(t, trainArgs("--data", "clean.csv")...).expect(t, exitFailure, "two labels or more")

	runCLI(t, "eval", "--model", "model.zip", "--data", "tints.csv", "--suspects", "s.csv").expect(t, exitFailure, "multi-label")
	runCLI(t, trainArgs("--data", "tints.csv", "--suspects", "s.csv")...).expect(t, exitFailure, "multi-label")
}

package main

import (
	"encoding/json"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const sampleDigits = "../../data/sample/digits"

func wantInFile(t *testing.T, path string, texts ...string) {
	t.Helper()
	content, err := os.ReadFile(path)
	for _, text := range texts {
		if !strings.Contains(string(content), text) {
			t.Errorf("%s lacks %q (%v)", path, text, err)
		}
	}
}

func wantPNG(t *testing.T, path string) {
	t.Helper()
	content, _ := os.ReadFile(path)
	if _, err := png.Decode(strings.NewReader(string(content))); err != nil {
		t.Errorf("%s: %v", path, err)
	}
}

func TestTrainingAndEvalWriteReports(t *testing.T) {
	model, page := filepath.Join(t.TempDir(), "m.zip"), filepath.Join(t.TempDir(), "r.html")
	for _, command := range [][]string{{"train", "--val", sampleDigits}, {"finetune", "--from", "zoo/lenet5"}} {
		args := append(command, "--data", sampleDigits, "--per-class", "30", "--epochs", "2", "--out", model, "--report", page, "--json")
		lines := strings.Split(strings.TrimSpace(runCLI(t, args...).expect(t, exitDone, `"suspects":[`).stdout), "\n")
		var result struct{ Accuracy float64 }
		if err := json.Unmarshal([]byte(lines[len(lines)-1]), &result); err != nil {
			t.Fatal(err)
		}
		wantInFile(t, page, "<b>"+strings.TrimSuffix(percent(result.Accuracy), "0%")+"%</b>accuracy", "Grad-CAM", "<svg")
	}
	page = filepath.Join(t.TempDir(), "r.html")
	runCLI(t, "eval", "--model", model, "--data", sampleDigits, "--report", page).expect(t, exitDone, "MIN-CONFIDENCE", "calibration error")
	wantInFile(t, page, "Calibrated with a temperature")
	runCLI(t, "eval", "--model", model, "--data", sampleDigits, "--json").expect(t, exitDone, `"calibration_error":0.`, `"min_confidence":0.9,`)
}

func TestAWrongOutputIsRefusedBeforeTheWork(t *testing.T) {
	page := filepath.Join(t.TempDir(), "r.html")
	runCLI(t, "eval", "--model", format1Model, "--data", "nowhere", "--report", format1Model).expect(t, exitWrongUse, ".html")
	runCLI(t, "train", "--data", "nowhere", "--out", page, "--report", page).expect(t, exitWrongUse, "would replace")
	runCLI(t, "train", "--data", "nowhere", "--report", filepath.Join(page, "r.html")).expect(t, exitFailure, "--report")
	runCLI(t, "inspect", format1Model, "--preview", "p.png").expect(t, exitWrongUse, "--from")
	runCLI(t, "inspect", sampleDigits, "--augment", "flip").expect(t, exitWrongUse, "--preview")
	runCLI(t, "inspect", sampleDigits, "--preview", "p.png", "--augment", "melt").expect(t, exitWrongUse, "melt")
	runCLI(t, "predict", "--model", format1Model, "--batch", "99999999", format1Picture).expect(t, exitWrongUse, "--batch")
}

func TestInspectWritesAPreview(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.png")
	runCLI(t, "inspect", sampleDigits, "--preview", path, "--size", "32x40", "--augment", "rotate").expect(t, exitDone, "32x40x1", "rotate")
	wantPNG(t, path)
}

func TestPredictExplainsEachImageAndGoesOnPastAMissingOne(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new")
	runCLI(t, "predict", "--model", format1Model, format1Picture, "nowhere", format1Picture, "--explain", folder, "--json").
		expect(t, exitFailure, `{"id":"nowhere","error":`, `"heat_map":`, "1 of 3 images")
	wantPNG(t, filepath.Join(folder, "picture.png.heat.png"))
	wantPNG(t, filepath.Join(folder, "picture.png.heat-2.png"))
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestAWrongLabelIsFoundAndCorrectedInASheet(t *testing.T) {
	digits, err := sample.Digits()
	expect.NoError(t, err)
	digits, _ = digits.PerClass(20, 1)
	files := datatest.Files{}
	for i := range digits.Len() {
		if label := digits.Label(i); label < 3 {
			name := fmt.Sprintf("%s/%d/%d.png", []string{"old", "old", "new"}[label], label, i)
			if label == 0 && files["old/1/wrong.png"] == nil {
				name = "old/1/wrong.png"
			}
			files[name], err = digits.Bytes(i)
			expect.NoError(t, err)
		}
	}
	t.Chdir(files.Write(t))
	finetune := func(more ...string) outcome {
		return runCLI(t, append([]string{"finetune", "--from", "zoo/lenet5", "--freeze", "backbone", "--data", "old", "--data", "new", "--out", "m.zip"}, more...)...)
	}
	finetune("--suspects", "old/check.csv").expect(t, exitDone, "--relabel old/check.csv")
	sheet, err := os.ReadFile("old/check.csv")
	expect.NoError(t, err)
	expect.Mentions(t, string(sheet), "\n1/wrong.png,1,1,0,")
	expect.NoError(t, os.WriteFile("old/check.csv", bytes.Replace(sheet, []byte("wrong.png,1,"), []byte("wrong.png,0,"), 1), 0o600))

	finetune("--suspects", "old/check.csv").expect(t, exitFailure, "--suspects")
	finetune("--relabel", "old/check.csv", "--suspects", "old/check.csv").expect(t, exitWrongUse, "would replace")
	finetune("--relabel", "old/check.csv", "--suspects", "next.csv", "--report", "r.html").expect(t, exitDone, "corrects 1 label")
	if next, err := os.ReadFile("next.csv"); err != nil || bytes.Contains(next, []byte("wrong.png")) {
		t.Errorf("the corrected label is still a suspect: %s %v", next, err)
	}
	for want, flags := range map[int][]string{19: nil, 20: {"--relabel", "old/check.csv"}} {
		var report data.Report
		text := runCLI(t, append([]string{"inspect", "old", "new", "--json"}, flags...)...).expect(t, exitDone).stdout
		expect.NoError(t, json.Unmarshal([]byte(text), &report))
		expect.Equal(t, "zeros", report.Classes[0].Images, want)
	}
}

func TestInspectTakesUnlabelledImages(t *testing.T) {
	files := datatest.Pictures("1.jpg", "2.jpg")
	inbox := files.And(datatest.Files{"copy.jpg": files["1.jpg"], "cut.jpg": nil, "shifts.csv": []byte("day,hours\nMonday,8\n")}).Write(t)
	runCLI(t, "inspect", inbox).expect(t, exitDone, "3 images with no labels", "Width 16", "cut.jpg", "Duplicates (1)")
	runCLI(t, "inspect", inbox, "--json").expect(t, exitDone, `"images":3,"classes":[]`)
	runCLI(t, "inspect", inbox, "--label-column", "day").expect(t, exitFailure, "shifts.csv")
	runCLI(t, "inspect", t.TempDir()).expect(t, exitFailure, "no images found")
}

func TestTrainingTakesEachSourceAndExcludesOnlyWhatIsNamed(t *testing.T) {
	var paths []string
	for _, folder := range []string{"old/train/a1", "old/train/a[1]", "old/train/b", "old/train/tmp_x", "old/val/a1", "old/val/b", "new/c", "more/a1", "more/tmp_y"} {
		for i := range 5 {
			paths = append(paths, fmt.Sprintf("%s/%d.jpg", folder, i))
		}
	}
	t.Chdir(datatest.Pictures(paths...).Write(t))
	args := []string{"finetune", "--from", "zoo/lenet5", "--freeze", "backbone", "--json", "--data", "old", "--data", "new", "--exclude", "a[1]", "--exclude", "tmp_*"}
	runCLI(t, args...).expect(t, exitDone, `"classes":["a1","b","c"],"unscored_classes":[],"train_images":14,"val_images":11`)
	runCLI(t, append(args, "--val", "more")...).expect(t, exitDone, `"train_images":15,"val_images":5`)
}

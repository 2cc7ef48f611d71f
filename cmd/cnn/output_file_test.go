package main

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// folderContent reads every file in and below the working folder.
func folderContent(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[filepath.ToSlash(path)] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCommandsReplaceOnlyWhatTheyMadeAndNoInput(t *testing.T) {
	inTrainingFolder(t)
	for range 2 { // The second round replaces the results of the first.
		runCLI(t, trainArgs("--out", "m.zip", "--report", "r.html")...).expect(t, exitDone)
		runCLI(t, "export", "--model", "m.zip", "--out", "m.onnx").expect(t, exitDone)
		runCLI(t, "inspect", "photos", "--preview", "seen.png").expect(t, exitDone)
	}
	made := folderContent(t)
	putFile(t, "next.zip.ckpt", made["m.zip"])
	putFile(t, "photos/red/seen.png", made["seen.png"])
	putFile(t, "holiday.png", made["photos/red/0.png"])
	for _, name := range []string{"other.zip", "labels.csv", "torch.zip.ckpt", "index.html", "torch.onnx"} {
		putFile(t, name, "the only copy")
	}
	if err := os.Link("m.zip", "link.zip"); err != nil {
		t.Fatal(err)
	}
	before := folderContent(t)

	const foreign, input = "that cnn wrote", "would replace"
	for _, c := range []struct {
		args []string
		text string
	}{
		{trainArgs("--out", "other.zip"), foreign},
		{trainArgs("--out", "labels.csv"), foreign},
		{trainArgs("--out", "photos/red/0.png"), foreign},
		{trainArgs("--out", "torch.zip"), foreign},
		{trainArgs("--report", "index.html"), foreign},
		{trainArgs("--out", "new.html", "--report", "./new.html"), input},
		{[]string{"finetune", "--from", "next.zip.ckpt", "--data", "photos", "--out", "next.zip"}, input},
		{[]string{"finetune", "--from", "link.zip", "--data", "photos", "--out", "m.zip"}, input},
		{[]string{"quantize", "--model", "m.zip", "--data", "photos", "--out", "other.zip"}, foreign},
		{[]string{"eval", "--model", "m.zip", "--data", "photos", "--report", "index.html"}, foreign},
		{[]string{"export", "--model", "m.zip", "--out", "torch.onnx"}, foreign},
		{[]string{"export", "--model", "m.onnx", "--onnx-labels", "a,b", "--out", "./m.onnx"}, input},
		{[]string{"inspect", "photos", "--preview", "holiday.png"}, foreign},
		{[]string{"inspect", "photos", "--preview", "photos/red/0.png"}, foreign},
		{[]string{"inspect", "photos", "--preview", "photos/red/seen.png"}, input},
		{[]string{"inspect", "photos", "--preview", "photos/red/new.png"}, `an image of the class "red"`},
	} {
		o := runCLI(t, c.args...)
		if o.expect(t, o.status, c.text); o.status == exitDone || !maps.Equal(folderContent(t), before) {
			t.Fatalf("%q ended with %d, or changed the folder", c.args, o.status)
		}
	}
}

func TestAFileThatAppearsDuringTrainingIsKeptAndSoIsTheModel(t *testing.T) {
	for name, wantStatus := range map[string]int{"m.zip": exitFailure, "m.zip.ckpt": exitDone} {
		inTrainingFolder(t)
		output := &cancellingWriter{text: "Epoch 4/8", cancel: func() { putFile(t, name, "the only copy") }}
		status := run(t.Context(), trainArgs("--out", "m.zip", "--checkpoint-every", "1ns"), output, output)
		outcome{status: status, stderr: output.String()}.expect(t, wantStatus, "that cnn wrote")
		if got := folderContent(t)[name]; got != "the only copy" {
			t.Errorf("%s now holds %.20q", name, got)
		}
		runCLI(t, "inspect", map[int]string{exitFailure: "model.zip", exitDone: "m.zip"}[wantStatus]).expect(t, exitDone)
	}
}

func TestHeatMapsPassOverOtherFiles(t *testing.T) {
	inTrainingFolder(t)
	putFile(t, "heat/0.png.heat.png", "the only copy")
	args := []string{"predict", "--model", "zoo/lenet5", "--explain", "heat", "photos/red/0.png"}
	for range 2 {
		runCLI(t, args...).expect(t, exitDone, "0.png.heat-2.png")
	}
	runCLI(t, append(args, "heat/0.png.heat-2.png")...).expect(t, exitDone, "0.png.heat-3.png")
	if got := folderContent(t)["heat/0.png.heat.png"]; got != "the only copy" {
		t.Errorf("the user's file now holds %.20q", got)
	}
}

package main

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/train"
)

func sheetRows(t *testing.T, path string) [][]string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(strings.NewReader(string(bom.Decode(text)))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func jsonLines[T any](t *testing.T, text string) (lines []T) {
	t.Helper()
	for decoder := json.NewDecoder(strings.NewReader(text)); ; {
		var line T
		if err := decoder.Decode(&line); err == io.EOF {
			return lines
		} else if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
}

func TestACorrectedSheetIsData(t *testing.T) {
	inTrainingFolder(t)
	for old, name := range map[string]string{"photos/red": "photos/007", "photos/blue": "photos/=blue"} {
		if err := os.Rename(old, name); err != nil {
			t.Fatal(err)
		}
	}
	runCLI(t, trainArgs()...).expect(t, exitDone, "95% intervals")
	putFile(t, "inbox/broken.png", "no picture")
	putFile(t, "sheets/notes.txt", "")
	copyStart(t, "photos/007/1.png", "inbox/-a, b.png", 1<<20)
	copyStart(t, "photos/=blue/1.png", "inbox/é.png", 1<<20)
	for _, path := range []string{"inbox.csv", "inbox/labels.csv", "sheets/inbox.csv"} {
		predict := []string{"predict", "--model", "model.zip", "inbox", "--csv", path}
		runCLI(t, append(predict, "--min-confidence", "1")...).expect(t, exitFailure, "Wrote", "1 of 3")
		runCLI(t, "eval", "--model", "model.zip", "--data", path).expect(t, exitFailure, "no row has a label yet")

		// One row is labelled, and the sheet is saved as a German Excel would.
		rows := sheetRows(t, path)
		if len(rows) != 4 || rows[1][1] != "" || rows[1][2] != "'007" || rows[1][4] != "yes" || rows[2][7] == "" || rows[3][2] != "'=blue" {
			t.Fatalf("%s holds %q", path, rows)
		}
		rows[1][1] = "'=blue"
		var saved strings.Builder
		excel := csv.NewWriter(&saved)
		excel.Comma, excel.UseCRLF = ';', true
		_ = excel.WriteAll(rows)
		putFile(t, path, saved.String())
		runCLI(t, predict...).expect(t, exitFailure, "unedited")

		images, err := data.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(images.Classes(), []string{"=blue"}) || images.Len() != 1 || !sameFile(images.Name(0), "inbox/-a, b.png") || len(images.Skipped()) != 2 {
			t.Errorf("%s gives %q of %q, and skips %v", path, images.Name(0), images.Classes(), images.Skipped())
		}
	}
	runCLI(t, "predict", "--model", "model.zip", "inbox.csv", "--csv", "./inbox.csv").expect(t, exitWrongUse, "an input")
	runCLI(t, "predict", "--model", "model.zip", "photos", "--sort", "sorted").expect(t, exitDone, "Sorted 30 images")
	if !sameFile("sorted/007/3.png", "photos/007/3.png") {
		t.Error("the image was not linked into its class's folder")
	}
}

func TestEvalComparesModels(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--out", "good.zip")...).expect(t, exitDone)
	for _, move := range [][2]string{{"red", "spare"}, {"blue", "red"}, {"spare", "blue"}} {
		if err := os.Rename("photos/"+move[0], "photos/"+move[1]); err != nil {
			t.Fatal(err)
		}
	}
	runCLI(t, trainArgs("--out", "swapped.zip")...).expect(t, exitDone)
	both := []string{"eval", "--model", "good.zip", "--model", "swapped.zip", "--data", "photos", "--include-trained"}
	runCLI(t, append(both, "--csv", "both.csv")...).expect(t, exitDone, "30 fixed and 0 broken", "swapped.zip is better than good.zip", "100.00% (88.6-100.0)", "And 20 more")
	if rows := sheetRows(t, "both.csv"); len(rows) != 31 || rows[0][6] != "right [swapped.zip]" || rows[1][3] != "no" || rows[1][6] != "yes" {
		t.Errorf("the sheet begins %q", rows[:2])
	}
	lines := jsonLines[struct {
		Model    string
		Accuracy float64
		Change   *train.Change
	}](t, runCLI(t, append(both, "--json")...).expect(t, exitDone).stdout)
	if len(lines) != 2 || lines[0].Change != nil || lines[1].Accuracy != 1 || len(lines[1].Change.Fixed) != 30 {
		t.Errorf("got %+v", lines)
	}
	runCLI(t, append(both, "--report", "r.html")...).expect(t, exitWrongUse, "one model")

	runCLI(t, "eval", "--model", "swapped.zip", "--data", "photos", "--csv", "one.csv").expect(t, exitDone, "100.00% (43.8-100.0)")
	rows := sheetRows(t, "one.csv")
	if len(rows) != 7 || !slices.Equal(rows[0][:7], []string{"path", "label", "predicted", "right", "confidence", "p(blue)", "p(red)"}) {
		t.Fatalf("the sheet is %q", rows)
	}
	for _, row := range rows[1:] { // The predictor gives each image the same probability.
		want := jsonLines[struct{ Confidence float64 }](t, runCLI(t, "predict", "--model", "swapped.zip", row[0], "--json").stdout)[0].Confidence
		if got, _ := strconv.ParseFloat(row[slices.Index(rows[0], "p("+row[2]+")")], 64); got < want-1e-4 || got > want+1e-4 {
			t.Errorf("the row is %q, want a probability of %g", row, want)
		}
	}
}

func TestEmbedGivesFeaturesAndNeighbours(t *testing.T) {
	inTrainingFolder(t)
	runCLI(t, trainArgs("--epochs", "1")...).expect(t, exitDone)
	putFile(t, "photos/red/broken.png", "no picture")
	type line struct {
		ID, Error  string
		Embedding  []float32
		Similarity float32
	}
	lines := jsonLines[line](t, runCLI(t, "embed", "--model", "model.zip", "photos", "--json").expect(t, exitFailure, "1 of 31").stdout)
	if len(lines) != 31 || len(lines[0].Embedding) != 8 || lines[30].Error == "" {
		t.Errorf("got %v", lines)
	}
	like := []string{"embed", "--model", "model.zip", "photos", "--json", "--like"}
	lines = jsonLines[line](t, runCLI(t, append(like, "photos/red/3.png")...).expect(t, exitFailure, "Skipped").stdout)
	if len(lines) != 10 || !sameFile(lines[0].ID, "photos/red/3.png") || slices.ContainsFunc(lines, func(l line) bool { return strings.Contains(l.ID, "blue") }) {
		t.Errorf("got %v", lines)
	}
	runCLI(t, append(like, "photos/red/broken.png")...).expect(t, exitFailure, "--like photos/red/broken.png")
	runCLI(t, "embed", "--model", "model.zip", "photos", "--top", "3").expect(t, exitWrongUse, "--like")
}

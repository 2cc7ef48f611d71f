package inbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/nn"
)

// readBack writes a sheet of results, and gives each image's labels as training reads them.
func readBack(t *testing.T, model *nn.Model, results ...infer.Result) (labels []string) {
	t.Helper()
	t.Chdir(t.TempDir())
	sheet := must(NewSheet("sheet.csv", model))
	for i, result := range results {
		name := fmt.Sprint(i, ".jpg")
		put(t, map[string]string{name: name})
		sheet.Add(name, result)
	}
	must(0, sheet.Write())
	images := must(data.Open("sheet.csv"))
	for i := range images.Len() {
		labels = append(labels, strings.Join(images.LabelNames(i), "+"))
	}
	return labels
}

func TestAnyClassComesBackWhole(t *testing.T) {
	for _, classes := range [][]string{{"dent; deep", "a|b", "=1", "007", `say "x"`}, {"cat", "dog", "cat, dog"}} {
		var results []infer.Result
		for _, class := range classes {
			results = append(results, infer.Result{Prediction: answer(class)})
		}
		if got := readBack(t, &nn.Model{Labels: classes}, results...); !slices.Equal(got, classes) {
			t.Errorf("got %q, want %q", got, classes)
		}
	}
	put(t, map[string]string{"sheet.csv": "path,predicted,unsure,unfamiliar\n0.jpg,cat,yes,no\n1.jpg,dog,no,yes\n"})
	if _, err := data.Open("sheet.csv"); err == nil || !strings.Contains(err.Error(), `its column "label"`) {
		t.Errorf("a sheet with no labels gives the error %v", err)
	}
}

func TestUnsureIsNotNoneOfTheLabels(t *testing.T) {
	given := func(labels ...string) infer.Result {
		return infer.Result{Prediction: infer.Prediction{Labels: append([]string{}, labels...)}}
	}
	stranger := given("dent")
	stranger.Abstained, stranger.Novelty, stranger.Unfamiliar = true, 2.5, true
	model := &nn.Model{Labels: []string{"dent", "rust"}, MultiLabel: true}
	got := readBack(t, model, given("dent", "rust"), stranger, given(), infer.Result{Err: errors.New("cut off")}, given("rust"))
	if want := []string{"dent+rust", "", "rust"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if text := must(os.ReadFile("sheet.csv")); !bytes.Contains(text, []byte(",yes,2.500000,yes,")) {
		t.Errorf("the sheet lacks the novelty:\n%s", text)
	}
}

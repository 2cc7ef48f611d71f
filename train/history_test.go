package train

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/cnn/cnn/nn"
)

func TestHistoryRecordsOnlyWhatRan(t *testing.T) {
	images := patches(10, 1, "red", "green")
	source := must(Fit(t.Context(), tinyNet(), patches(10, 2, "red", "blue"), quickly()...))
	loop := []string{"epochs", "batch", "lr", "optimizer", "augment", "auto-flip", "schedule"}
	for name, c := range map[string]struct {
		options         []Option
		present, absent []string
	}{
		"the head alone":       {[]Option{Freeze(nn.Backbone), Epochs(3)}, []string{"freeze", "seed", "size"}, loop},
		"the head, augmented":  {[]Option{Freeze(nn.Backbone), Epochs(1), Set("augment", "flip")}, loop, nil},
		"a budget":             {[]Option{Time(100 * time.Millisecond)}, []string{"time", "lr"}, []string{"epochs"}},
		"a budget, and epochs": {[]Option{Time(time.Hour), Epochs(1)}, []string{"time", "epochs"}, nil},
	} {
		var recorded map[string]any
		check(t, json.Unmarshal(must(FineTune(t.Context(), source, images, c.options...)).History[1].Settings, &recorded))
		for _, setting := range c.present {
			if recorded[setting] == nil {
				t.Errorf("%s: the history lacks %s", name, setting)
			}
		}
		for _, setting := range c.absent {
			if recorded[setting] != nil {
				t.Errorf("%s: the history has %s %v", name, setting, recorded[setting])
			}
		}
	}
}

func TestProvenanceNamesNoFolders(t *testing.T) {
	images, path := patches(10, 1, "red", "green"), filepath.Join(t.TempDir(), "first.zip")
	model := must(Fit(t.Context(), tinyNet(), images, quickly(Epochs(1), Provenance(".", ""))...))
	check(t, model.Save(path))
	for _, source := range []string{path, "zoo/lenet5"} {
		model = must(FineTune(t.Context(), model, images, Freeze(nn.Backbone), Provenance("private/photos/", source)))
	}
	for i, want := range [][2]string{{"train", ""}, {"photos", "first.zip"}, {"photos", "zoo/lenet5"}} {
		if run := model.History[i]; [2]string{run.Data, run.From} != want {
			t.Errorf("run %d is on %q from %q, want %q", i, run.Data, run.From, want)
		}
	}
}

package train

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/cnn/cnn/nn"
)

// loopSettings shape only the loop over epochs. A head is fitted by a solver with settings of its own.
var loopSettings = []string{
	"epochs", "stages", "time", "batch", "augment", "auto-flip", "keep-statistics",
	"optimizer", "lr", "lowest-lr", "schedule", "momentum", "weight-decay",
}

// record gives the model with this run added to its history.
func (r *run) record() *nn.Model {
	model := *r.model
	model.History = append(slices.Clone(model.History), nn.Run{
		Date: time.Now().UTC().Truncate(time.Second), Images: r.images.train.Len(), Seconds: r.elapsed().Round(time.Millisecond).Seconds(),
		Data: r.dataName, From: r.sourceName, Settings: r.settingsThatRan(), Epochs: r.state.Epochs,
	})
	if t := r.teaching; t != nil {
		model.History[len(model.History)-1].Teacher = strings.TrimSpace(t.teacher.Architecture + " " + t.Teacher)
	}
	if r.scores != nil {
		model.Scores = r.scores.Scores(r.images.valName)
	}
	return &model
}

func (r *run) settingsThatRan() json.RawMessage {
	values := map[string]json.RawMessage{}
	_ = json.Unmarshal(r.state.Identity.Settings, &values) // It was made from such a map.
	values["freeze"], _ = json.Marshal(r.freeze)           // What was auto is decided by now.
	if r.headOnly() {
		for _, name := range loopSettings {
			delete(values, name)
		}
	}
	if r.clockEndsRun() {
		delete(values, "epochs")
	}
	text, _ := json.Marshal(values)
	return text
}

// clockEndsRun reports whether the number of epochs is only a stand-in for a time budget.
func (s *settings) clockEndsRun() bool { return s.time > 0 && !s.given["epochs"] }

// recorded is the settings of an earlier run that bear on scoring its model.
type recorded struct {
	GroupBy string `json:"group-by"`
	Hashes  bool   `json:"hashes"`
}

func recordedIn(run nn.Run) recorded {
	settings := recorded{Hashes: true}
	_ = json.Unmarshal(run.Settings, &settings) // Not every run has settings.
	return settings
}

// recordedGroupBy is the group-by of the model's latest run.
func recordedGroupBy(model *nn.Model) string {
	if len(model.History) == 0 {
		return ""
	}
	return recordedIn(model.History[len(model.History)-1]).GroupBy
}

// markUnhashed records that the model has no hashes from this run or an earlier one.
func markUnhashed(run *nn.Run) {
	var values map[string]json.RawMessage
	if _ = json.Unmarshal(run.Settings, &values); values == nil {
		values = map[string]json.RawMessage{}
	}
	values["hashes"] = json.RawMessage("false")
	run.Settings, _ = json.Marshal(values)
}

// lacksHashes reports whether a model may have trained on images that it cannot recognise.
func lacksHashes(model *nn.Model) bool {
	return len(model.TrainedOn) == 0 || slices.ContainsFunc(model.History, func(run nn.Run) bool { return !recordedIn(run).Hashes })
}

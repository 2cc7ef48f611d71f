package stats

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestEachLabelCountsWithItsOwnConfidence(t *testing.T) {
	for by, want := range map[string]map[string][2]float64{
		"label": {"a": {1, 0.75}, "b": {2, 0.625}, "(none)": {1, 0.875}, "unknown": {1, 0.5}},
		"model": {"m": {4, 0.53125}},
	} {
		f := newFeed(Config{Windows: kinds[0], By: by})
		for _, fields := range []string{
			`"label":"a","confidence":0.75,"labels":["a","b"],"confidences":[0.75,0.5]`,
			`"label":"b","confidence":0.75,"labels":["b"],"confidences":[0.75]`,
			`"label":"a","confidence":0.125,"labels":[],"confidences":[]`,
			`"label":"unknown","confidence":0.5,"abstained":true,"labels":["a"],"confidences":[0.5]`,
		} {
			record := prediction(0, "k", "", 0)
			record.Value = []byte(`{"model":"m","time":"` + epoch.Format("2006-01-02T15:04:05Z07:00") + `",` + fields + `}`)
			f.put(0, record)
		}
		got := map[string][2]float64{}
		for _, summary := range f.finish() {
			got[summary.Label] = [2]float64{float64(summary.Count), summary.Mean}
		}
		expect.Equal(t, "count and mean by "+by, got, want)
	}
}

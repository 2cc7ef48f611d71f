package stats

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestTheShareOfUnfamiliarPicturesIsAmongThoseThatWereJudged(t *testing.T) {
	f := newFeed(Config{Windows: kinds[0]})
	for _, fields := range []string{
		`"label":"a","unfamiliar":true`, `"label":"a","unfamiliar":false`, `"label":"a"`, `"label":"b"`, `"label":"c","unfamiliar":false`,
	} {
		record := prediction(0, "k", "", 0)
		record.Value = []byte(`{"confidence":0.5,"time":"` + epoch.Format("2006-01-02T15:04:05Z07:00") + `",` + fields + `}`)
		f.put(0, record)
	}
	got := map[string]*float64{}
	for _, summary := range f.finish() {
		got[summary.Label] = summary.Unfamiliar
	}
	expect.Equal(t, "shares", got, map[string]*float64{"a": new(0.5), "b": nil, "c": new(0.0)})
}

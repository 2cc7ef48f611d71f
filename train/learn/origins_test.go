package learn

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/stream"
)

func TestAnImageKeepsTheIDsThatItCameUnder(t *testing.T) {
	cluster, l := startBroker(t), openLearner(t, Config{})
	intake := must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, l))
	client := must(cluster.Connect(t.Context(), kgo.DefaultProduceTopic(stream.EventsTopic)))
	defer client.Close()
	numbered := bytes.Replace(training("dog", stripe(5, 0)), []byte(`"label"`), []byte(`"id":17,"label"`), 1)
	check(t, client.ProduceSync(t.Context(),
		&kgo.Record{Key: []byte("line 2/a.png"), Value: training("cat", stripe(1, 0))}, &kgo.Record{Key: []byte("other"), Value: numbered}).FirstErr())
	check(t, intake.Publish(t.Context(), stream.Event{Labelled: stream.Labelled{Label: "emu", Image: stripe(3, 0)}}))
	run(t, l, intake)
	check(t, intake.CatchUp(t.Context()))
	must(l.Store(t.Context(), []stream.Arrival{{Labelled: stream.Labelled{ID: "again", Label: "cat", Image: stripe(1, 0)}}}))
	got := map[string][]string{}
	for _, image := range must(l.folder.Images(t.Context())) {
		got[image.Label] = image.IDs
	}
	if want := map[string][]string{"cat": {"line 2/a.png", "again"}, "dog": {"17"}, "emu": {}}; !reflect.DeepEqual(got, want) {
		t.Errorf("the ids are %q, want %q", got, want)
	}
}

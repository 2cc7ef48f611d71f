package stream

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/internal/servetest"
)

// labelSink takes everything, and remembers the last label.
type labelSink struct{ last atomic.Value }

func (*labelSink) Check(Event) error                              { return nil }
func (*labelSink) Command(context.Context, string) error          { return nil }
func (*labelSink) SavePositions(context.Context, Positions) error { return nil }
func (*labelSink) Positions(context.Context) (Positions, error)   { return Positions{}, nil }

func (s *labelSink) Store(_ context.Context, images []Arrival) ([]error, error) {
	for _, image := range images {
		s.last.Store(image.Label)
	}
	return nil, nil
}

func TestNoBatchOrTopicStopsTheIntake(t *testing.T) {
	r, sink := newRig(t), &labelSink{}
	intake, err := OpenIntake(t.Context(), IntakeConfig{Cluster: r.cluster, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}, sink)
	check(t, err)
	done := make(chan error)
	go func() { done <- intake.Run(t.Context()) }()
	t.Cleanup(func() { check(t, <-done); intake.Close() })
	expectTaken := func(label string) {
		event := Event{Labelled: Labelled{Label: label, Image: servetest.Picture(0)}}
		r.putBatch(zstd, &kgo.Record{Topic: EventsTopic, Key: []byte("k"), Value: event.JSON()})
		servetest.Eventually(t, "the sink has "+label, func() bool { return sink.last.Load() == label })
	}
	putDamaged := func() {
		r.putBatch(kgo.WithCompressor(garbler{}), &kgo.Record{Topic: EventsTopic, Value: servetest.Picture(0)})
	}

	putDamaged()
	expectTaken("after a damaged batch")
	failures := servetest.ReadAll(t, r.cluster.Brokers, "events-errors")
	if len(failures) != 1 || !strings.Contains(string(failures[0].Value), "damaged") || len(failures[0].Key) == 0 {
		t.Errorf("the errors are %+v, want one, with a key in case the topic is compacted", failures)
	}
	r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "events-errors", Err: kerr.TopicAuthorizationFailed, Count: -1})
	putDamaged()
	expectTaken("with an errors topic that refuses")
	r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Topic: "events-errors", Err: kerr.PolicyViolation, Count: -1})
	_, err = kadm.NewClient(r.client).DeleteTopic(t.Context(), "events-errors")
	check(t, err)
	for _, topic := range []string{TrainingTopic, EventsTopic} {
		_, err := kadm.NewClient(r.client).DeleteTopic(t.Context(), topic)
		check(t, err)
		servetest.Eventually(t, topic+" is back", func() bool { return r.kafka.TopicInfo(topic) != nil })
		expectTaken("after deleting " + topic)
	}
	putDamaged()
	expectTaken("with an errors topic that cannot be made again")
}

package learn

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

// drain runs a learner until it has read all that was sent, and stops it.
func drain(t *testing.T, l *Learner, config stream.IntakeConfig) {
	t.Run("drain", func(t *testing.T) {
		intake := must(stream.OpenIntake(t.Context(), config, l))
		run(t, l, intake)
		check(t, intake.CatchUp(t.Context()))
	})
}

func TestLearnersTakeNothingFromEachOther(t *testing.T) {
	t.Parallel()
	cluster := startBroker(t)
	cluster.Partitions = 2
	configs := map[string]stream.IntakeConfig{
		"pets":        {Cluster: cluster},
		"second pets": {Cluster: cluster, Group: "second"},
		"parts":       {Cluster: cluster, Group: "parts", Events: "parts"},
		"birds":       {Cluster: cluster, Group: "birds", Events: "birds", Training: stream.TrainingTopic},
	}
	learners := map[string]*Learner{}
	for name, config := range configs {
		learners[name] = openLearner(t, Config{})
		must(stream.OpenIntake(t.Context(), config, learners[name])).Close() // It makes the topics.
	}
	produce(t, cluster, stream.EventsTopic, training("cat", stripe(1, 0)), training("cat", stripe(1, 1)))
	produce(t, cluster, "parts", training("bolt", stripe(2, 0)))
	produce(t, cluster, "birds", training("emu", stripe(3, 0)))
	drain(t, learners["pets"], configs["pets"])
	check(t, os.Remove(filesIn(learners["pets"], "cat")[0]))
	for _, name := range []string{"second pets", "parts", "birds", "pets"} {
		drain(t, learners[name], configs[name])
	}
	for _, name := range []string{"pets", "parts", "birds"} {
		if images := must(learners[name].store.snapshot()); len(images) != 1 {
			t.Errorf("%s has %v", name, images)
		}
	}
	if cats := filesIn(learners["second pets"], "cat"); len(cats) != 2 {
		t.Errorf("the second learner of a topic has %q", cats)
	}
	if relayed := servetest.ReadAll(t, cluster.Brokers, "parts-training-data"); len(relayed) != 1 {
		t.Errorf("parts-training-data has %d records", len(relayed))
	}
}

func TestEventsThatExpireUnreadAreReportedOnce(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	cluster, l := startBroker(t), openLearner(t, Config{})
	cluster.Partitions = 2
	config := stream.IntakeConfig{Cluster: cluster, Log: slog.New(slog.NewTextHandler(&log, nil))}
	must(stream.OpenIntake(t.Context(), config, l)).Close()
	events := catsAndDogs()
	produce(t, cluster, stream.EventsTopic, events[0]) // The other partition gets no commit.
	drain(t, l, config)

	produce(t, cluster, stream.EventsTopic, events[1:11]...)
	admin := kadm.NewClient(must(cluster.Connect(t.Context())))
	defer admin.Close()
	check(t, must(admin.DeleteRecords(t.Context(), must(admin.ListEndOffsets(t.Context(), stream.EventsTopic)).Offsets())).Error())
	for _, event := range events[11:13] {
		produce(t, cluster, stream.EventsTopic, event)
		drain(t, l, config)
	}
	if text := log.String(); strings.Count(text, "expired") != 1 || !strings.Contains(text, "topic=events records=10") || l.store.count() != 3 {
		t.Errorf("%d images are stored, and the log is:\n%s", l.store.count(), text)
	}
	if reports := servetest.ReadAll(t, cluster.Brokers, "events-errors"); len(reports) != 2 || !bytes.Contains(reports[0].Value, []byte("expired")) {
		t.Errorf("the errors topic has %d records, want one for each partition", len(reports))
	}
}

func TestAnOversizedBatchOrADeletedTopicStopsNothingElse(t *testing.T) {
	t.Parallel()
	cluster, l := startBroker(t), openLearner(t, Config{})
	cluster.Partitions = 1
	intake := must(stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, l))
	client := must(cluster.Connect(t.Context(), kgo.DefaultProduceTopic(stream.EventsTopic), kgo.ProducerBatchCompression(kgo.ZstdCompression()),
		kgo.ProducerBatchMaxBytes(2*limit.BatchBytes), kgo.BrokerMaxWriteBytes(4*limit.BatchBytes)))
	defer client.Close()
	check(t, client.ProduceSync(t.Context(), &kgo.Record{Value: make([]byte, limit.BatchBytes+1)}).FirstErr())
	produce(t, cluster, stream.EventsTopic, training("cat", stripe(1, 0)))
	run(t, l, intake)
	check(t, intake.CatchUp(t.Context()))
	if refusals := servetest.ReadAll(t, cluster.Brokers, "events-errors"); len(refusals) != 1 || !bytes.Contains(refusals[0].Value, []byte("smaller batches")) {
		t.Errorf("the errors topic has %v", refusals)
	}

	must(kadm.NewClient(client).DeleteTopics(t.Context(), "events-errors", stream.TrainingTopic))
	produce(t, cluster, stream.EventsTopic, []byte("not JSON"), training("cat", stripe(1, 1)))
	servetest.Eventually(t, "both cats are stored", func() bool { return l.store.count() == 2 })
}

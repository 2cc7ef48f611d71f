package stream

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/internal/setting"
)

func TestParseRetention(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"forever": Forever, "30d": 720 * time.Hour, "1h30m": 90 * time.Minute,
		"": 0, "0": 0, "7": 0, "0d": 0, "-1d": 0, "-5h": 0, "1ms": 0, "999999d": 0,
	} {
		if got, err := ParseRetention(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

// retentionOf gives the retention.ms and retention.bytes that a topic itself sets.
func (r *rig) retentionOf(topic string) string {
	var values []string
	for _, name := range []string{retentionMs, kafka.RetentionBytes} {
		if value := r.kafka.TopicInfo(topic).Configs[name]; value != nil {
			values = append(values, *value)
		}
	}
	return strings.Join(values, " ")
}

// openIntake returns what a learner logs as it starts.
func (r *rig) openIntake() string {
	var log strings.Builder
	intake, err := OpenIntake(r.Context(), IntakeConfig{Cluster: r.cluster, Log: slog.New(slog.NewTextHandler(&log, nil))}, &labelSink{})
	check(r, err)
	intake.Close()
	return log.String()
}

func TestOnlyItsOwnRetentionExpiresTheTrainingData(t *testing.T) {
	r := newRig(t)
	for i, c := range []struct {
		retention, training time.Duration
		want                [2]string
	}{
		{0, 0, [2]string{"", "-1 -1"}},
		{time.Hour, 0, [2]string{"3600000", "-1 -1"}},
		{Forever, time.Minute, [2]string{"-1 -1", "60000"}},
	} {
		prefix := fmt.Sprint(i)
		r.cluster.Prefix, r.cluster.Retention, r.cluster.TrainingRetention = prefix, c.retention, c.training
		log := r.openIntake()
		if got := [2]string{r.retentionOf(prefix + EventsTopic), r.retentionOf(prefix + TrainingTopic)}; got != c.want || log != "" {
			t.Errorf("%+v gave %q, and the log %q", c, got, log)
		}
	}
}

func TestAPolicyOverridesOurDefaultsButNotTheUser(t *testing.T) {
	r := newRig(t)
	var forbidden atomic.Value
	r.kafka.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.kafka.KeepControl()
		topic := request.(*kmsg.CreateTopicsRequest).Topics[0]
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: topic.Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("not here")}}
		return response, nil, slices.ContainsFunc(topic.Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == forbidden.Load() })
	})
	forbidden.Store(kafka.MaxMessageBytes)
	if r.openIntake(); r.retentionOf(TrainingTopic) != "-1 -1" {
		t.Error("the retention went with the record size")
	}
	forbidden.Store(retentionMs)
	r.cluster.Prefix = "b-"
	if log := r.openIntake(); !strings.Contains(log, "the training data expires") || r.kafka.TopicInfo("b-" + TrainingTopic).Configs[kafka.MaxMessageBytes] == nil {
		t.Errorf("want a warning, and room for images; the log is %q", log)
	}
	r.cluster.Retention = time.Hour
	if err := r.cluster.EnsureTopic(t.Context(), r.client, "asked", Images); err == nil || !strings.Contains(err.Error(), "not here") {
		t.Errorf("a refused retention gave %v", err)
	}
}

func TestReplicationFactor(t *testing.T) {
	brokers, err := kfake.NewCluster(kfake.NumBrokers(3))
	check(t, err)
	defer brokers.Close()
	cluster := Cluster{Brokers: brokers.ListenAddrs(), ReplicationFactor: 2}
	client, err := cluster.Connect(t.Context())
	check(t, err)
	defer client.Close()
	check(t, cluster.EnsureTopic(t.Context(), client, "two", Results))
	topics, err := kadm.NewClient(client).ListTopics(t.Context(), "two")
	if check(t, err); topics["two"].Partitions.NumReplicas() != 2 {
		t.Errorf("got %+v", topics["two"].Partitions[0])
	}
	cluster.ReplicationFactor = 4
	if err := cluster.EnsureTopic(t.Context(), client, "four", Results); err == nil || !strings.Contains(setting.WithFlags(err), "--replication-factor") {
		t.Errorf("four replicas on three brokers gave %v", err)
	}
}

func TestWithoutCreatingTopics(t *testing.T) {
	r := newRig(t)
	r.cluster.NoCreateTopics = true
	r.kafka.ControlKey(kmsg.CreateTopics.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		t.Error("a topic was to be created")
		return nil, nil, false
	})
	if err := r.start(Config{}, serving.Config{}).wait(); err == nil || !strings.Contains(err.Error(), "topic predictions is missing") {
		t.Errorf("got %v", err)
	}
	check(t, r.kafka.CreateTopic(PredictionsTopic, 3, nil))
	r.start(Config{Route: true}, serving.Config{}) // It does without the topics of errors and classes.
	r.putPictures(6)
	r.expectOnceInOrder()
}

func TestFetchesNameTheRack(t *testing.T) {
	r := newRig(t)
	var rack atomic.Value
	r.kafka.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		rack.Store(request.(*kmsg.FetchRequest).Rack)
		return nil, nil, false
	})
	r.cluster.Rack = "euw1-az2"
	r.start(Config{}, serving.Config{})
	servetest.Eventually(t, "the server fetches", func() bool { return rack.Load() != nil })
	if rack.Load() != "euw1-az2" {
		t.Errorf("the rack is %q", rack.Load())
	}
}

// addPartition gives each topic a fourth, and returns once the rig's client can write to it.
func (r *rig) addPartition(topics ...string) {
	added, err := kadm.NewClient(r.client).UpdatePartitions(r.Context(), 4, topics...)
	check(r, err)
	check(r, added.Error())
	r.client.PurgeTopicsFromClient(topics...)
}

func TestAddedPartitionsAreRead(t *testing.T) {
	r := newRig(t)
	r.start(Config{Start: Start{Time: time.Unix(1, 0)}}, serving.Config{})
	r.putPictures(3)
	r.awaitCommits()
	inbox, err := openInbox(t.Context(), SendConfig{Cluster: r.cluster, Topics: Topics{}.on(r.cluster)}, r.client)
	check(t, err)
	go func() { _ = inbox.collect(t.Context()) }()

	r.addPartition(ImagesTopic, PredictionsTopic)
	image := &kgo.Record{Value: servetest.Picture(0), Partition: 3}
	inbox.expect()
	r.put(image)
	inbox.stored(sourceOf(image), true)
	_, err = inbox.await(t.Context(), sourceOf(image), time.Minute)
	check(t, err)
	r.expectOnceInOrder()
	if r.kafka.PartitionInfo(PredictionsTopic, 3).HighWatermark == 0 {
		t.Error("the answer is not on the added partition")
	}
}

func TestTheIntakeReadsAddedPartitions(t *testing.T) {
	r, sink := newRig(t), &labelSink{}
	intake, err := OpenIntake(t.Context(), IntakeConfig{Cluster: r.cluster}, sink)
	check(t, err)
	done := make(chan error)
	go func() { done <- intake.Run(t.Context()) }()
	t.Cleanup(func() { check(t, <-done); intake.Close() })
	for _, partition := range []int32{0, 3} {
		event := Event{Labelled: Labelled{Label: fmt.Sprint("from ", partition), Image: servetest.Picture(0)}}
		r.put(&kgo.Record{Topic: EventsTopic, Partition: partition, Value: event.JSON()})
		servetest.Eventually(t, "the sink has the event "+event.Label, func() bool { return sink.last.Load() == event.Label })
		if partition == 0 {
			r.addPartition(EventsTopic, TrainingTopic)
		}
	}
}

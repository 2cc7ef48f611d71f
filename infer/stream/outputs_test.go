package stream

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/servetest"
)

// abstaining sends every prediction to one class topic.
var abstaining, abstained = serving.Config{MinConfidence: 1}, AbstainedTopic(PredictionsTopic)

func (r *rig) createTopic(name string, settings map[string]*string) {
	_, err := kadm.NewClient(r.client).CreateTopic(r.Context(), 3, 1, settings, name)
	check(r, err)
}

func (r *rig) expectCounts(want map[string]int) {
	r.Helper()
	r.awaitCommits()
	for topic, count := range want {
		if got := len(r.answers(topic)); got != count {
			r.Errorf("%s has %d records, want %d", topic, got, count)
		}
	}
}

func TestADeletedTopicIsMadeAgain(t *testing.T) {
	for _, topic := range []string{ImagesTopic, PredictionsTopic, "infer-errors", abstained} {
		for _, recreate := range []bool{false, true} {
			t.Run(fmt.Sprint(topic, " recreated ", recreate), func(t *testing.T) {
				r := newRig(t)
				server := r.start(Config{Route: true}, abstaining)
				put := func() {
					r.putPictures(9)
					r.put(&kgo.Record{Value: []byte("garbage")})
				}
				put()
				r.awaitCommits()
				admin := kadm.NewClient(r.client)
				_, err := admin.DeleteTopic(t.Context(), topic)
				check(t, err)
				if recreate {
					check(t, r.cluster.createTopic(t.Context(), admin, topic, Results, ""))
				}
				want := map[string]int{PredictionsTopic: 18, abstained: 18, "infer-errors": 2}
				if topic == ImagesTopic {
					servetest.Eventually(t, "the topic is back", func() bool { return r.kafka.TopicInfo(topic) != nil })
					r.client.PurgeTopicsFromClient(topic)
					r.stored = 0
				} else {
					want[topic] /= 2
				}
				put()
				r.expectCounts(want)
				servetest.Eventually(t, "the server is ready", func() bool { return server.Ready() == nil })
			})
		}
	}
}

// refuseKeyless has the cluster do for every topic what Kafka does for a compacted one, and kfake does not.
func (r *rig) refuseKeyless() {
	r.kafka.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.kafka.KeepControl()
		produce, _ := request.(*kmsg.ProduceRequest)
		response, keyless := &kmsg.ProduceResponse{Version: produce.Version}, false
		for _, topic := range produce.Topics {
			refused := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
			for _, p := range topic.Partitions {
				batch := &kmsg.FetchResponseTopicPartition{RecordBatches: p.Records}
				read, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{}, batch, kgo.DefaultDecompressor(), nil)
				read.EachRecord(func(record *kgo.Record) { keyless = keyless || record.Key == nil })
				refused.Partitions = append(refused.Partitions,
					kmsg.ProduceResponseTopicPartition{Partition: p.Partition, ErrorCode: kerr.InvalidRecord.Code})
			}
			response.Topics = append(response.Topics, refused)
		}
		return response, nil, keyless
	})
}

// hideSettings is a cluster that does not grant DescribeConfigs.
func (r *rig) hideSettings() {
	r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.DescribeConfigs}, Err: kerr.TopicAuthorizationFailed, Count: -1})
}

func TestAnswersToKeylessImagesAreKeyedOnACompactedTopic(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		t.Run(fmt.Sprint("settings hidden ", hidden), func(t *testing.T) {
			r := newRig(t)
			r.put(&kgo.Record{Value: servetest.Picture(0)}, &kgo.Record{Value: []byte("garbage")})
			want := map[string]string{PredictionsTopic: "infer/0/0", "infer-errors": "infer/0/1"}
			for topic := range want {
				r.createTopic(topic, map[string]*string{"cleanup.policy": new("compact")})
			}
			if r.refuseKeyless(); hidden {
				r.hideSettings()
			}
			r.start(Config{}, serving.Config{})
			r.awaitCommits()
			for topic, key := range want {
				if records := servetest.ReadAll(t, r.cluster.Brokers, topic); len(records) != 1 || string(records[0].Key) != key {
					t.Errorf("%s has %v, want one record with the key %s", topic, records, key)
				}
			}
		})
	}
}

func TestAnAnswerTooLargeForItsTopicBecomesAnError(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		t.Run(fmt.Sprint("settings hidden ", hidden), func(t *testing.T) {
			r := newRig(t)
			for _, topic := range []string{PredictionsTopic, "infer-errors"} {
				r.createTopic(topic, map[string]*string{kafka.MaxMessageBytes: new("150000")})
			}
			if hidden {
				r.hideSettings()
			}
			r.put(&kgo.Record{Value: servetest.Picture(0), Headers: []kgo.RecordHeader{{Key: "h", Value: noise(200_000)}}})
			r.putPictures(30)
			r.start(Config{}, serving.Config{})
			r.expectCounts(map[string]int{PredictionsTopic: 30, "infer-errors": 1})
			if failure := r.answers("infer-errors")[0]; failure.ID != "infer/0/0" || !strings.Contains(failure.Error, kafka.MaxMessageBytes) {
				t.Errorf("got %+v", failure)
			}
		})
	}
}

func TestAClassTopicThatRefusesStopsNothingElse(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.CreateTopics, kmsg.Produce} {
		t.Run(key.Name(), func(t *testing.T) {
			r := newRig(t)
			r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Topic: abstained, Err: kerr.TopicAuthorizationFailed, Count: -1})
			r.putPictures(30)
			r.start(Config{Route: true}, abstaining)
			r.expectOnceInOrder()
			failures := servetest.ReadAll(t, r.cluster.Brokers, "infer-errors")
			if len(failures) != 30 || !isUnrouted(failures[0]) || !strings.Contains(string(failures[0].Value), abstained) {
				t.Errorf("got %d errors, want 30 that name the topic", len(failures))
			}
			reports, err := r.send(SendConfig{Wait: true}, serving.Request{ID: "a", Image: servetest.Picture(0)})
			if err != nil || len(reports) != 1 || reports[0].Error != "" {
				t.Errorf("a sender got %+v, %v", reports, err)
			}
		})
	}
}

func TestAnErrorsTopicThatRefusesStopsNothingElse(t *testing.T) {
	r := newRig(t)
	r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "infer-errors", Err: kerr.TopicAuthorizationFailed, Count: -1})
	r.put(&kgo.Record{Value: []byte("garbage")})
	r.putPictures(30)
	server := r.start(Config{}, serving.Config{})
	r.expectCounts(map[string]int{PredictionsTopic: 30})
	check(t, server.stop())
	if unwritten := testutil.ToFloat64(server.metrics.unwritten); unwritten != 1 {
		t.Errorf("%v errors were counted as unwritten, want 1", unwritten)
	}
}

func TestAServerThatCannotWriteIsNotReady(t *testing.T) {
	r := newRig(t)
	server := r.start(Config{}, serving.Config{})
	servetest.Eventually(t, "the server is ready", func() bool { return server.Ready() == nil })
	fault := r.kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: PredictionsTopic, Err: kerr.UnknownServerError, Count: -1})
	var ready atomic.Int32
	r.kafka.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if testutil.ToFloat64(server.metrics.retried) > 0 && server.Ready() == nil {
			ready.Add(1)
		}
		return nil, nil, false
	})
	r.put(&kgo.Record{Value: servetest.Picture(0)})
	servetest.Eventually(t, "it has tried thrice", func() bool { return testutil.ToFloat64(server.metrics.retried) >= 3 })
	if err := server.Ready(); ready.Load() > 0 || err == nil || !strings.Contains(err.Error(), PredictionsTopic) {
		t.Errorf("it was ready at %d attempts, and now says %v", ready.Load(), err)
	}
	fault.Remove()
	r.expectOnceInOrder()
	servetest.Eventually(t, "the server is ready again", func() bool { return server.Ready() == nil })
}

func TestAPartitionThatCannotBeReadStopsNoOther(t *testing.T) {
	r := newRig(t)
	fault := r.kafka.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.Fetch}, Topic: ImagesTopic, Partitions: []int32{1}, Err: kerr.UnknownServerError, Count: -1,
	})
	r.putPictures(30)
	r.start(Config{}, serving.Config{})
	servetest.Eventually(t, "the others are answered", func() bool { return servetest.Committed(t, r.client, ServeGroup) == 20 })
	fault.Remove()
	r.expectOnceInOrder()
}

package stream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/internal/setting"
)

var check = servetest.Check

// rig is a cluster in memory, with a topic for images.
type rig struct {
	*testing.T
	kafka   *kfake.Cluster
	cluster Cluster
	client  *kgo.Client
	stored  int
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(kafka.Close)
	r := &rig{T: t, kafka: kafka, cluster: Cluster{Brokers: kafka.ListenAddrs(), Partitions: 3}}
	r.client, err = r.cluster.Connect(t.Context(), kgo.DefaultProduceTopic(ImagesTopic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(limit.RecordBytes))
	check(t, err)
	t.Cleanup(r.client.Close)
	check(t, r.cluster.EnsureTopic(t.Context(), r.client, ImagesTopic, Images))
	return r
}

type running struct {
	*Server
	cancel func()
	wait   func() error // returns what Run did
}

func (s running) stop() error {
	s.cancel()
	return s.wait()
}

// start runs a server of two models, "pets" and "birds".
func (r *rig) start(config Config, answering serving.Config) running {
	service := serving.New(answering)
	check(r, service.Set(r.Context(), "pets", servetest.Model(r, 1, "cat", "big dog", "unknown")))
	check(r, service.Set(r.Context(), "birds", servetest.Model(r, 2, "owl", "emu")))
	config.Cluster, config.Instance = r.cluster, cmp.Or(config.Instance, "one")
	config.Log = slog.New(slog.NewTextHandler(r.Output(), nil))
	server, err := NewServer(service, config)
	check(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	done := make(chan error, 1)
	go func() { done <- server.Run(ctx) }()
	wait := sync.OnceValue(func() error { return <-done })
	r.Cleanup(func() { _ = wait() })
	return running{server, cancel, wait}
}

func (r *rig) put(records ...*kgo.Record) {
	check(r, r.client.ProduceSync(r.Context(), records...).FirstErr())
	r.stored += len(records)
}

func (r *rig) putPictures(count int) {
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Key: fmt.Append(nil, r.stored+i), Value: servetest.Picture(i), Partition: int32(i % 3)}
	}
	r.put(records...)
}

func (r *rig) awaitCommits() {
	r.Helper()
	servetest.Eventually(r, "every record is committed", func() bool { return servetest.Committed(r, r.client, ServeGroup) == r.stored })
}

func (r *rig) answers(topic string) (answers []serving.Answer) {
	for _, record := range servetest.ReadAll(r, r.cluster.Brokers, topic) {
		var answer serving.Answer
		check(r, json.Unmarshal(record.Value, &answer))
		answers = append(answers, answer)
	}
	return answers
}

// expectOnceInOrder checks that each partition's offsets were answered 0, 1, 2 and so on.
func (r *rig) expectOnceInOrder() {
	r.Helper()
	r.awaitCommits()
	answers, next := r.answers(PredictionsTopic), map[int32]int64{}
	for _, answer := range answers {
		if answer.Source.Offset != next[answer.Source.Partition] {
			r.Fatalf("got the answer to %+v, want offset %d", answer.Source, next[answer.Source.Partition])
		}
		next[answer.Source.Partition]++
	}
	if len(answers) != r.stored {
		r.Errorf("%d answers to %d images", len(answers), r.stored)
	}
}

// refuseProducerIDs makes the cluster refuse transactions.
func (r *rig) refuseProducerIDs(code *kerr.Error) {
	r.kafka.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.kafka.KeepControl()
		init, _ := request.(*kmsg.InitProducerIDRequest)
		return &kmsg.InitProducerIDResponse{Version: init.Version, ErrorCode: code.Code}, nil, init.TransactionalID != nil
	})
}

func TestServersComeAndGoAndAnswerOnceInOrder(t *testing.T) {
	for _, atLeastOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("at least once ", atLeastOnce), func(t *testing.T) {
			r := newRig(t)
			r.putPictures(500)
			first := r.start(Config{AtLeastOnce: atLeastOnce}, serving.Config{})
			r.awaitCommits()
			second := r.start(Config{AtLeastOnce: atLeastOnce, Instance: "two"}, serving.Config{})
			servetest.Eventually(t, "both servers have partitions", func() bool {
				r.putPictures(6)
				members := r.kafka.GroupInfo(ServeGroup).Members
				return len(members) == 2 && members[0].NumAssigned() > 0 && members[1].NumAssigned() > 0
			})
			r.putPictures(500)
			check(t, first.stop())
			r.putPictures(100)
			r.expectOnceInOrder()
			check(t, second.stop())
		})
	}
}

func TestFailedWritesAndCommitsLoseAndRepeatNothing(t *testing.T) {
	r := newRig(t)
	server := r.start(Config{}, serving.Config{})
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.TxnOffsetCommit, kmsg.EndTxn} {
		for _, code := range []*kerr.Error{kerr.UnknownServerError, kerr.InvalidProducerEpoch} {
			fault := kfake.Fault{Keys: []kmsg.Key{key}, Err: code}
			if key == kmsg.Produce {
				fault.Topic = PredictionsTopic
			}
			r.kafka.Fault(fault)
			r.putPictures(30)
			r.awaitCommits()
		}
	}
	r.expectOnceInOrder()
	if testutil.ToFloat64(server.metrics.retried) < 4 {
		t.Error("the faults did not bite")
	}
}

func TestTheNextTransactionWaitsUntilTheLastIsComplete(t *testing.T) {
	r := newRig(t)
	var asked atomic.Int32
	states := []string{"PrepareCommit", "PrepareCommit", "CompleteCommit"}
	r.kafka.ControlKey(kmsg.DescribeTransactions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.kafka.KeepControl()
		state := kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: "id", State: states[min(asked.Add(1)-1, 2)]}
		return &kmsg.DescribeTransactionsResponse{
			Version: request.GetVersion(), TransactionStates: []kmsg.DescribeTransactionsResponseTransactionState{state},
		}, nil, true
	})
	s := &session{client: r.client, id: "id"}
	if s.awaitCompletion(t.Context()); asked.Load() != 0 {
		t.Error("it asked, with no commit just before")
	}
	s.lastEnd = time.Now().Add(time.Hour) // However slow this machine is.
	if s.awaitCompletion(t.Context()); asked.Load() != 3 {
		t.Errorf("it asked %d times, want 3", asked.Load())
	}
}

func TestBadInputGoesToTheErrorsTopic(t *testing.T) {
	r := newRig(t)
	picture := servetest.Picture(0)
	envelope := func(id, model string) []byte {
		return fmt.Appendf(nil, `{"id": %s, "model": %q, "image": %q}`, id, model, base64.StdEncoding.EncodeToString(picture))
	}
	header := func(key, value string) []kgo.RecordHeader {
		return []kgo.RecordHeader{{Key: key, Value: []byte(value)}}
	}
	huge := noise(2 << 20)
	r.put(
		&kgo.Record{Key: []byte("garbage"), Value: huge},
		&kgo.Record{Key: []byte("empty"), Value: []byte{}},
		&kgo.Record{Key: []byte("tombstone")},
		&kgo.Record{Key: []byte("path"), Value: []byte(`{"image": "./cat.png"}`)},
		&kgo.Record{Key: []byte("no such model"), Value: picture, Headers: header(modelHeader, "fish")},
		&kgo.Record{Key: []byte("headers"), Value: picture, Headers: header("h", string(huge))},
		&kgo.Record{Key: huge, Value: picture},
		&kgo.Record{Key: []byte("k"), Value: envelope("7", "birds"), Headers: header("trace", "abc")},
		&kgo.Record{Value: envelope(`"both"`, "all")},
		&kgo.Record{Value: picture},
	)
	r.start(Config{}, serving.Config{})
	r.awaitCommits()

	var got []string
	for _, answer := range r.answers(PredictionsTopic) {
		got = append(got, answer.ID+" "+answer.Model)
	}
	if want := []string{"7 birds", "both pets", "both birds", "infer/0/9 pets"}; !slices.Equal(got, want) {
		t.Errorf("predictions %q, want %q", got, want)
	}
	if first := servetest.ReadAll(t, r.cluster.Brokers, PredictionsTopic)[0]; string(first.Key) != "k" || len(first.Headers) != 1 || string(first.Headers[0].Value) != "abc" {
		t.Errorf("the key and headers were not passed on: %q, %q", first.Key, first.Headers)
	}
	reasons := []string{"image", "empty", "base64", `"fish"`, "headers", "key"}
	failures := r.answers("infer-errors")
	if len(failures) != len(reasons) {
		t.Fatalf("%d errors, want %d", len(failures), len(reasons))
	}
	for i, failure := range failures {
		if !strings.Contains(failure.Error, reasons[i]) || failure.Source.Topic != ImagesTopic {
			t.Errorf("%.20q from %v: %q lacks %q", failure.ID, failure.Source, failure.Error, reasons[i])
		}
	}
}

func TestRoutingKeepsAbstentionsApartFromEveryClass(t *testing.T) {
	r := newRig(t)
	r.putPictures(300)
	r.start(Config{Route: true}, serving.Config{MinConfidence: 0.6})
	r.awaitCommits()
	want := map[string]int{}
	for _, answer := range r.answers(PredictionsTopic) {
		if answer.Abstained != (answer.Confidence < 0.6) {
			t.Fatalf("wrongly abstained or not: %+v", answer)
		} else if answer.Abstained {
			want["predictions--abstained"]++
		} else {
			want[RouteTopic(PredictionsTopic, answer.Label)]++
		}
	}
	if want["predictions--abstained"] == 0 || len(want) < 2 {
		t.Fatalf("the pictures do not cover the cases: %v", want)
	}
	for topic, count := range want {
		records := servetest.ReadAll(t, r.cluster.Brokers, topic)
		if len(records) != count || string(records[0].Key) != r.answers(topic)[0].Label {
			t.Errorf("%s has %d records, want %d keyed by label", topic, len(records), count)
		}
	}
}

func TestRouteTopicsAreLegalAndDistinct(t *testing.T) {
	if got := RouteTopic("predictions", "Faces_easy"); got != "predictions-Faces_easy" {
		t.Errorf("a plain label became %s", got)
	}
	labels := []string{"", "-abstained", "abstained", strings.Repeat("x", 300), strings.Repeat("x", 301), "a\n"}
	labels = append(labels, strings.TrimPrefix(RouteTopic("p", "a b"), "p-"))
	random, letters := rand.New(rand.NewPCG(1, 1)), []rune("ab._- /é猫")
	for range 3000 {
		var label []rune
		for range random.IntN(5) {
			label = append(label, letters[random.IntN(len(letters))])
		}
		labels = append(labels, string(label))
	}
	owners := map[string]string{AbstainedTopic("p"): "the abstentions"}
	for _, label := range labels {
		topic := RouteTopic("p", label)
		seen := strings.ReplaceAll(topic, ".", "_") // as Kafka compares them
		if owner, taken := owners[seen]; !legalTopic.MatchString(topic) || taken && owner != label {
			t.Fatalf("%q gets %q, which is illegal or belongs to %q", label, topic, owner)
		}
		owners[seen] = label
	}
}

func TestExpiredImagesAreCounted(t *testing.T) {
	r := newRig(t)
	r.putPictures(30)
	server := r.start(Config{}, serving.Config{})
	r.awaitCommits()
	check(t, server.stop())
	r.putPictures(30)
	check(t, r.kafka.DeleteRecords(ImagesTopic, 1, 17))
	server = r.start(Config{}, serving.Config{})
	r.awaitCommits()
	check(t, server.stop())
	if expired, answers := testutil.ToFloat64(server.metrics.expired), len(r.answers(PredictionsTopic)); expired != 7 || answers != 53 {
		t.Errorf("%v expired and %d answered, want 7 and 53", expired, answers)
	}
}

func TestANewGroupLosesNothingWhenItsFirstBatchIsTakenBack(t *testing.T) {
	r := newRig(t)
	r.putPictures(90)
	check(t, r.kafka.DeleteRecords(ImagesTopic, 0, 7)) // These were gone before the group began.
	r.kafka.ControlKey(kmsg.TxnOffsetCommit.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		refused := kmsg.TxnOffsetCommitResponseTopic{Topic: ImagesTopic}
		refused.Partitions = []kmsg.TxnOffsetCommitResponseTopicPartition{{ErrorCode: kerr.RebalanceInProgress.Code}}
		return &kmsg.TxnOffsetCommitResponse{Version: request.GetVersion(), Topics: []kmsg.TxnOffsetCommitResponseTopic{refused}}, nil, true
	})
	server := r.start(Config{}, serving.Config{})
	r.awaitCommits()
	check(t, server.stop())
	retried, expired := testutil.ToFloat64(server.metrics.retried), testutil.ToFloat64(server.metrics.expired)
	if answers := len(r.answers(PredictionsTopic)); retried == 0 || expired != 0 || answers != 83 {
		t.Errorf("%v batches retried, %v images expired and %d answered, want some, 0 and 83", retried, expired, answers)
	}
}

func TestStartingAtTheLatestSkipsOnlyWhatCameBefore(t *testing.T) {
	r := newRig(t)
	r.putPictures(30)
	for range 2 { // The first server is gone before it has had anything to commit.
		server := r.start(Config{Start: Start{Latest: true}}, serving.Config{})
		r.awaitCommits()
		check(t, server.stop())
		r.putPictures(6)
	}
	if answers := r.answers(PredictionsTopic); len(answers) != 6 {
		t.Errorf("%d answers, want 6", len(answers))
	}
}

func TestParseStart(t *testing.T) {
	if start, err := ParseStart("2026-01-31T08:00:00+01:00"); err != nil || start.Time.UTC().Hour() != 7 {
		t.Errorf("got %v, %v", start, err)
	}
	if start, err := ParseStart("2h"); err != nil || time.Since(start.Time) < 2*time.Hour {
		t.Errorf("got %v, %v", start, err)
	}
	if _, err := ParseStart("01/02/2026"); err == nil {
		t.Error("an ambiguous date was taken")
	}
}

func TestAClusterWithoutTransactionsNamesTheFlag(t *testing.T) {
	r := newRig(t)
	r.refuseProducerIDs(kerr.TransactionalIDAuthorizationFailed)
	server := r.start(Config{}, serving.Config{})
	if err := server.wait(); err == nil || !strings.Contains(setting.WithFlags(err), "--delivery at-least-once") {
		t.Fatalf("got %v", err)
	}
	r.start(Config{AtLeastOnce: true}, serving.Config{})
	r.putPictures(10)
	r.expectOnceInOrder()
}

func TestOfTwoServersWithOneNameTheOlderStops(t *testing.T) {
	r := newRig(t)
	server := r.start(Config{}, serving.Config{})
	r.putPictures(3)
	r.awaitCommits()
	r.start(Config{}, serving.Config{})
	if err := server.wait(); err == nil || !strings.Contains(setting.WithFlags(err), "--instance") {
		t.Fatalf("got %v", err)
	}
	r.putPictures(3)
	r.expectOnceInOrder()
}

func (r *rig) send(config SendConfig, requests ...serving.Request) (reports []serving.Answer, err error) {
	config.Cluster = r.cluster
	_, err = Send(r.Context(), config, slices.Values(requests), func(answer serving.Answer) error {
		reports = append(reports, answer)
		return nil
	})
	return reports, err
}

func TestSendMatchesAnswersBySourceAndKeepsOrder(t *testing.T) {
	r := newRig(t)
	r.putPictures(200) // Someone else's, with the same ids, and answered while we wait.
	r.start(Config{}, serving.Config{})
	var requests []serving.Request
	var want []string
	for i := range 200 {
		requests = append(requests, serving.Request{ID: fmt.Sprint(i % 7), Image: servetest.Picture(i), Model: "birds"})
		want = append(want, requests[i].ID+" birds")
	}
	requests = append(requests, serving.Request{ID: "unread", Err: errors.New("no")}, serving.Request{ID: "garbage", Image: []byte("x")},
		serving.Request{ID: "empty"}, serving.Request{ID: "both", Image: servetest.Picture(0), Model: serving.AllModels})
	reports, err := r.send(SendConfig{Wait: true}, requests...)
	check(t, err)
	var got []string
	for _, report := range reports {
		got = append(got, report.ID+" "+report.Model)
	}
	if want = append(want, "unread ", "garbage ", "empty ", "both pets", "both birds"); !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestSendNamesTheLimitAndGoesOn(t *testing.T) {
	r := newRig(t)
	_, err := kadm.NewClient(r.client).CreateTopic(t.Context(), 1, 1, nil, "small")
	check(t, err)
	requests := slices.Repeat([]serving.Request{{ID: "fits", Image: make([]byte, 300<<10)}}, 10)
	requests[3] = serving.Request{ID: "photo", Image: make([]byte, 3<<20)}
	reports, err := r.send(SendConfig{Topics: Topics{Images: "small"}}, requests...)
	check(t, err)
	if len(reports) != 1 || reports[0].ID != "photo" || !strings.Contains(reports[0].Error, kafka.MaxMessageBytes) {
		t.Errorf("got %+v", reports)
	}
	if reports, err = r.send(SendConfig{}, serving.Request{ID: "largest", Image: make([]byte, limit.RecordImageBytes)}); err != nil || len(reports) > 0 {
		t.Errorf("a topic of ours refused the largest image: %v, %v", reports, err)
	}
}

func TestSendGivesUpWithNoServerOrNoBroker(t *testing.T) {
	r := newRig(t)
	request := serving.Request{ID: "a", Image: servetest.Picture(0)}
	if _, err := r.send(SendConfig{Wait: true, Timeout: time.Second}, request); !errors.Is(err, ErrNoAnswer) {
		t.Errorf("with no server: %v", err)
	}
	r.kafka.Close()
	if _, err := r.send(SendConfig{}, request); !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), r.cluster.Brokers[0]) {
		t.Errorf("with no broker: %v", err)
	}
}

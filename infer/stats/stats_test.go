package stats

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStandbyTakesOverAnOpenWindow(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	embedded, err := broker.Start(ctx, broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()})
	check(t, err)
	defer func() { check(t, embedded.Close()) }()
	cluster := stream.Cluster{Brokers: []string{embedded.Addr()}, Prefix: "p-"}
	producer, err := cluster.Connect(ctx, kgo.DefaultProduceTopic("p-predictions"), kgo.TransactionalID("server"))
	check(t, err)
	defer producer.Close()
	check(t, cluster.EnsureTopic(ctx, producer, "p-predictions", stream.Results))
	put := func(outcome kgo.TransactionEndTry, hours ...int) {
		check(t, producer.BeginTransaction())
		for _, hour := range hours {
			check(t, producer.ProduceSync(ctx, prediction(3600*hour, string(rune('a'+hour)), "cat", 0.5)).FirstErr())
		}
		check(t, producer.EndTransaction(ctx, outcome))
	}

	summaries := make(chan Summary, 10)
	start := func(instance string) (stop func()) {
		running, cancel := context.WithCancel(ctx)
		var process sync.WaitGroup
		process.Go(func() {
			config := Config{Windows: Windows{Kind: Tumbling, Size: 6 * time.Hour}, Cluster: cluster, Instance: instance}
			config.OnSummary = func(s Summary) { summaries <- s }
			if err := Run(running, config); err != nil {
				t.Error(err)
			}
		})
		return func() { cancel(); process.Wait() }
	}
	expect := func(want string) {
		t.Helper()
		select {
		case got := <-summaries:
			expectOutline(t, []Summary{got}, want)
		case <-ctx.Done():
			t.Fatalf("no summary %q", want)
		}
	}

	put(kgo.TryCommit, 0, 1, 2, 6, 7)
	put(kgo.TryAbort, 8)
	stopFirst := start("first")
	expect("cat 0-21600 n=3 true")
	defer start("second")()
	stopFirst()
	put(kgo.TryCommit, 9, 12)
	expect("cat 21600-43200 n=3 true")
}

func TestTimeWaitsForAnOpenTransaction(t *testing.T) {
	ctx := t.Context()
	embedded, err := broker.Start(ctx, broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()})
	check(t, err)
	defer func() { check(t, embedded.Close()) }()
	cluster := stream.Cluster{Brokers: []string{embedded.Addr()}, Partitions: 1}
	dead, err := cluster.Connect(ctx, kgo.DefaultProduceTopic("predictions"), kgo.TransactionalID("server"))
	check(t, err)
	defer dead.Close()
	check(t, cluster.EnsureTopic(ctx, dead, "predictions", stream.Results))
	check(t, dead.BeginTransaction())
	check(t, dead.ProduceSync(ctx, prediction(1, "a", "cat", 0.5)).FirstErr())

	config, at := Config{Windows: Windows{Kind: Tumbling, Size: time.Second}, Topic: "predictions"}, epoch.UnixMilli()
	metrics, err := newMetrics(nil)
	check(t, err)
	w := &worker{Config: config, client: dead, metrics: metrics, tracker: newTracker(config, map[int32]checkpoint{0: {progress: progress{Latest: at}, Watermark: at}}, time.Now())}
	check(t, w.markBacklog(ctx))
	if w.tracker.step(time.Now().Add(time.Minute)); w.tracker.watermark != at {
		t.Errorf("time went on by %d ms, past whatever the transaction hides", w.tracker.watermark-at)
	}
}

func TestNoRecordAndNoLostTopicStopsTheSummaries(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	embedded, err := broker.Start(ctx, broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()})
	check(t, err)
	defer func() { check(t, embedded.Close()) }()
	cluster := stream.Cluster{Brokers: []string{embedded.Addr()}, Partitions: 1}
	producer, err := cluster.Connect(ctx, kgo.DefaultProduceTopic("predictions"))
	check(t, err)
	defer producer.Close()
	admin := kadm.NewClient(producer)
	check(t, cluster.EnsureTopic(ctx, producer, "predictions", stream.Results))
	_, err = admin.CreateTopic(ctx, 1, 1, map[string]*string{"max.message.bytes": new("1500")}, Topic)
	check(t, err)
	put := func(second int, cameras ...string) {
		for _, camera := range cameras {
			record := prediction(second, "k", "cat", 0.5)
			record.Headers = []kgo.RecordHeader{{Key: "camera", Value: []byte(camera)}}
			check(t, producer.ProduceSync(ctx, record).FirstErr())
		}
	}
	huge, noise := strings.Repeat("<", 200_000), make([]byte, 3000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It is too large for the topic, even when compressed.
	put(0, huge+"1", huge+"2", string(noise), "door")

	labels := make(chan string, 10)
	var process sync.WaitGroup
	defer process.Wait()
	defer cancel()
	process.Go(func() {
		defer close(labels)
		config := Config{Windows: Windows{Kind: Tumbling, Size: time.Second}, By: "header:camera", Cluster: cluster}
		config.OnSummary = func(s Summary) { labels <- s.Label }
		if err := Run(ctx, config); err != nil {
			t.Error(err)
		}
	})
	if first, second, third := <-labels, <-labels, <-labels; !strings.HasPrefix(first, "<<") || first == second || third != "door" {
		t.Fatalf("summarised %.100q, %.100q and %.100q", first, second, third)
	}
	// Until then a failed write would repeat these summaries.
	servetest.Eventually(t, "the window is committed", func() bool { return servetest.Committed(t, producer, Group) == 4 })
	_, err = admin.DeleteTopic(ctx, Topic)
	check(t, err)
	put(3600, "gate")
	if label := <-labels; label != "gate" {
		t.Errorf("summarised %q after the topic was deleted", label)
	}
}

func TestSummariesAfterAFailedCommitReachTheTopic(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "predictions", Topic))
	check(t, err)
	defer kafka.Close()
	cluster := stream.Cluster{Brokers: kafka.ListenAddrs()}
	producer, err := cluster.Connect(ctx, kgo.DefaultProduceTopic("predictions"))
	check(t, err)
	defer producer.Close()
	check(t, producer.ProduceSync(ctx, prediction(0, "k", "cat", 0.5)).FirstErr())

	reported := 0
	config := Config{Windows: Windows{Kind: Tumbling, Size: time.Second}, Cluster: cluster}
	config.OnSummary = func(Summary) {
		if reported++; reported == 1 { // The summary is then written again.
			kafka.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.IllegalGeneration})
		} else {
			cancel()
		}
	}
	check(t, Run(ctx, config))
	if stored := kafka.PartitionInfo(Topic, 0).HighWatermark; reported != 2 || stored != 2 {
		t.Errorf("%d summaries were reported and %d stored, want 2 of each", reported, stored)
	}
}

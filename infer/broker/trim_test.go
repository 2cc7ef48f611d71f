package broker

import (
	"log/slog"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

var silent = slog.New(slog.DiscardHandler)

func commit(t *testing.T, b *Broker, group string, at int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, at, -1)
	check(t, b.admin.CommitAllOffsets(t.Context(), group, offsets))
}

// fill writes ten old records of 1 MiB, a batch each.
func fill(t *testing.T, b *Broker) {
	t.Helper()
	client := connect(t, b)
	for range 10 {
		old := &kgo.Record{Key: []byte("k"), Value: make([]byte, 1<<20), Timestamp: time.Now().AddDate(-1, 0, 0)}
		check(t, client.ProduceSync(t.Context(), old).FirstErr())
	}
}

func expectTrimmedTo(t *testing.T, trimmer *trimmer, want int64) {
	t.Helper()
	check(t, trimmer.trim(t.Context()))
	if got := trimmer.cluster.PartitionInfo("t", 0).LogStartOffset; got != want {
		t.Fatalf("the log starts at %d, want %d", got, want)
	}
}

func TestTrimmingDropsOnlyWhatEveryGroupHasCommitted(t *testing.T) {
	dir := t.TempDir()
	b := start(t, dir)
	check(t, b.cluster.CreateTopic("t", 1, nil))
	client := connect(t, b)
	const records = 3 // each over the budget by itself
	for range records {
		old := &kgo.Record{Value: make([]byte, kafka.PartitionBytes+1), Timestamp: time.Now().AddDate(-1, 0, 0)}
		check(t, client.ProduceSync(t.Context(), old).FirstErr())
	}
	expectStart := func(want int64) {
		t.Helper()
		check(t, newTrimmer(b, silent).trim(t.Context()))
		if p := b.cluster.PartitionInfo("t", 0); p.LogStartOffset != want || p.HighWatermark != records {
			t.Fatalf("the log holds %d to %d, want %d to %d", p.LogStartOffset, p.HighWatermark, want, records)
		}
	}
	expectStart(0)
	commit(t, b, "slow", 1)
	commit(t, b, "fast", records)
	expectStart(1)
	commit(t, b, "slow", records)
	expectStart(records - 1)
	b, _ = crash(t, dir)
	expectStart(records - 1) // Offsets go on from where they were.
}

func TestRetentionWaitsForAPausedGroup(t *testing.T) {
	for name, value := range map[string]string{kafka.RetentionBytes: "1000", retentionMs: "1000"} {
		b := start(t, t.TempDir())
		trimmer := newTrimmer(b, silent)
		check(t, b.cluster.CreateTopic("t", 1, map[string]string{name: value}))
		commit(t, b, "paused", 0)
		fill(t, b)
		expectTrimmedTo(t, trimmer, 0)
		commit(t, b, "paused", 5)
		expectTrimmedTo(t, trimmer, 5)
		_, err := b.admin.DeleteGroup(t.Context(), "paused")
		check(t, err)
		expectTrimmedTo(t, trimmer, 9)
	}
}

func TestTrimmingWaitsForAGroupThatHasOnlySubscribed(t *testing.T) {
	b := start(t, t.TempDir())
	trimmer := newTrimmer(b, silent)
	check(t, b.cluster.CreateTopic("t", 1, nil))
	connect(t, b, kgo.ConsumerGroup("new"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())
	_, err := b.cluster.WaitGroupStable(t.Context(), "new", 1)
	check(t, err)
	fill(t, b)
	commit(t, b, "fast", 10)
	expectTrimmedTo(t, trimmer, 0)
}

func TestKeptAndCompactedTopicsStayWhole(t *testing.T) {
	for _, settings := range []map[string]string{nil, {"cleanup.policy": "compact"}} {
		dir := t.TempDir()
		b := start(t, dir)
		check(t, b.cluster.CreateTopic("t", 1, settings))
		if settings == nil {
			check(t, kafka.KeepAll(t.Context(), b.admin, "t"))
		}
		fill(t, b)
		commit(t, b, "first", 10)
		b, _ = crash(t, dir)
		expectTrimmedTo(t, newTrimmer(b, silent), 0)
	}
}

func TestKeepAllRespectsATopicsOwnRetention(t *testing.T) {
	b := start(t, t.TempDir())
	check(t, b.cluster.CreateTopic("t", 1, map[string]string{kafka.RetentionBytes: "1000"}))
	check(t, kafka.KeepAll(t.Context(), b.admin, "t"))
	fill(t, b)
	expectTrimmedTo(t, newTrimmer(b, silent), 9)
}

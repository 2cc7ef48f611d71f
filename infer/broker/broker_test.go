package broker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, dir string) *Broker {
	t.Helper()
	b, err := Start(t.Context(), Config{Addr: "127.0.0.1:0", Dir: dir})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func connect(t *testing.T, b *Broker, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr()), kgo.DefaultProduceTopic("t"),
		kgo.ProducerBatchMaxBytes(32<<20), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// crash copies a running broker's folder, which is what kill -9 would leave, and starts on the copy.
func crash(t *testing.T, dir string) (*Broker, string) {
	t.Helper()
	left := filepath.Join(t.TempDir(), "left")
	check(t, os.CopyFS(left, os.DirFS(dir)))
	return start(t, left), left
}

func TestOneBrokerToAFolder(t *testing.T) {
	dir := t.TempDir()
	first := start(t, dir)
	if _, err := Start(t.Context(), Config{Addr: "127.0.0.1:0", Dir: dir}); !errors.Is(err, ErrInUse) {
		t.Fatalf("a second broker got %v", err)
	}
	other := t.TempDir()
	if _, err := Start(t.Context(), Config{Addr: first.Addr(), Dir: other}); err == nil {
		t.Fatal("two brokers share a port")
	}
	check(t, first.Close())
	start(t, dir)
	start(t, other)
}

func TestCommitsAfterACrashInMidTransactionAreReadable(t *testing.T) {
	dir := t.TempDir()
	b := start(t, dir)
	check(t, b.cluster.CreateTopic("t", 1, nil))
	write := func(value string, commit bool) {
		client := connect(t, b, kgo.TransactionalID("same"))
		check(t, client.BeginTransaction())
		check(t, client.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		if commit {
			check(t, client.EndTransaction(t.Context(), kgo.TryCommit))
		}
	}
	for _, round := range []string{"1", "2"} {
		write("before "+round, true)
		write("open", false)
		b, dir = crash(t, dir)
	}
	write("after", true)
	expectRecords(t, b, "before 1", "before 2", "after")
}

// expectRecords writes one more record, and checks the committed ones before it.
func expectRecords(t *testing.T, b *Broker, want ...string) {
	t.Helper()
	check(t, connect(t, b).ProduceSync(t.Context(), kgo.StringRecord("end")).FirstErr())

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	reader := connect(t, b, kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var got []string
	for !slices.Contains(got, "end") {
		fetches := reader.PollFetches(ctx)
		check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if want = append(want, "end"); !slices.Equal(got, want) {
		t.Errorf("read %q, want %q", got, want)
	}
}

package offsets

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAReaderReconnectsOnlyAfterAFailure(t *testing.T) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	reader := NewReader(client)
	defer reader.Close()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	connections := 0
	for _, ctx := range []context.Context{t.Context(), t.Context(), t.Context(), cancelled, t.Context(), t.Context()} {
		before := reader.admin
		if _, err := reader.Committed(ctx, "new"); (err != nil) != (ctx == cancelled) {
			t.Fatalf("got the error %v", err)
		} else if err == nil && reader.admin != before {
			connections++
		}
	}
	if connections != 2 {
		t.Errorf("it connected %d times, want 2", connections)
	}
}

package stream

import (
	"testing"

	"github.com/cnn/cnn/infer/broker"
)

func TestASecondClusterJoinsTheEmbeddedBrokerAndLeavesItRunning(t *testing.T) {
	var first, second Cluster
	config := broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()}
	stop, err := first.StartOrJoin(t.Context(), config)
	check(t, err)
	defer func() { check(t, stop()) }()

	config.Addr = first.String()
	leave, err := second.StartOrJoin(t.Context(), config)
	check(t, err)
	check(t, leave())
	client, err := second.Connect(t.Context())
	check(t, err)
	client.Close()
	if second.String() != first.String() {
		t.Errorf("it joined %s, not %s", second, first)
	}
}

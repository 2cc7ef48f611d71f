package broker_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/servetest"
)

func TestALearnerHasItsTopicsKept(t *testing.T) {
	b, err := broker.Start(t.Context(), broker.Config{Addr: "127.0.0.1:0", Dir: t.TempDir()})
	servetest.Check(t, err)
	defer func() { servetest.Check(t, b.Close()) }()
	cluster := stream.Cluster{Brokers: []string{b.Addr()}}
	intake, err := stream.OpenIntake(t.Context(), stream.IntakeConfig{Cluster: cluster}, nil)
	servetest.Check(t, err)
	intake.Close()

	client, err := cluster.Connect(t.Context())
	servetest.Check(t, err)
	defer client.Close()
	topics, err := kadm.NewClient(client).DescribeTopicConfigs(t.Context(), stream.EventsTopic, stream.TrainingTopic)
	servetest.Check(t, err)
	kept := 0
	for _, topic := range topics {
		for _, c := range topic.Configs {
			if c.Key == "retention.bytes" && c.MaybeValue() == "-1" && c.Source == kmsg.ConfigSourceDynamicTopicConfig {
				kept++
			}
		}
	}
	if kept != 2 {
		t.Errorf("%d of the learner's 2 topics are kept whole", kept)
	}
}

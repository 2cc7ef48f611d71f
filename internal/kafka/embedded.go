package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
)

// What the embedded broker and its clients agree on.
const (
	// EmbeddedID is the cluster id by which clients know it.
	EmbeddedID = "cnn-embedded"
	// PartitionBytes is what a partition keeps of the records that its groups are done with, unless
	// its topic sets RetentionBytes.
	PartitionBytes = 8 << 20
	// RetentionBytes is a topic's setting.
	RetentionBytes = "retention.bytes"
)

// KeepAll has the embedded broker keep every record of a topic, for groups that are yet to come.
// It leaves alone a topic with a retention.bytes of its own, and any other cluster.
func KeepAll(ctx context.Context, admin *kadm.Client, topic string) error {
	metadata, err := admin.BrokerMetadata(ctx)
	if err != nil || metadata.Cluster != EmbeddedID {
		return err
	}
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		for _, setting := range resource.Configs {
			if setting.Key == RetentionBytes && setting.MaybeValue() != "-1" {
				return nil
			}
		}
	}
	if err == nil {
		var altered kadm.AlterConfigsResponses
		altered, err = admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: RetentionBytes, Value: new("-1")}}, topic)
		for _, response := range altered {
			err = errors.Join(err, response.Err)
		}
	}
	if err != nil {
		return fmt.Errorf("setting %s on topic %s: %w", RetentionBytes, topic, err)
	}
	return nil
}

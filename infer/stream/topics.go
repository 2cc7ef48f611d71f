package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

const (
	maxTopicName = 249
	// defaultBatchBytes is the most that a topic with Kafka's default settings takes at once.
	defaultBatchBytes = 1048588
	// minBatchBytes is the lowest limit that the client can keep to.
	minBatchBytes = 512
)

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Contents is what a topic holds, which decides the settings that it is created with.
type Contents int

// The kinds of topic.
const (
	Images  Contents = iota // large records, which the embedded broker keeps until they are committed
	Results                 // small records, of which the embedded broker keeps the newest
)

// EnsureTopic creates a topic if it is missing, with the cluster's own replication default. The name
// includes the prefix.
func (c Cluster) EnsureTopic(ctx context.Context, client *kgo.Client, name string, contents Contents) error {
	_, err := c.ensureTopic(ctx, client, name, contents)
	return err
}

func (c Cluster) ensureTopic(ctx context.Context, client *kgo.Client, name string, contents Contents) (id kadm.TopicID, _ error) {
	if !legalTopic.MatchString(name) {
		return id, fmt.Errorf("%q cannot name a topic: use up to %d letters, digits, dots, dashes and underscores", name, maxTopicName)
	}
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	for created := false; ; created = true {
		metadata, err := admin.Metadata(ctx, name)
		if err == nil {
			err = metadata.Topics[name].Err
		}
		switch {
		case err == nil:
			return metadata.Topics[name].ID, nil
		case !kerr.IsRetriable(err):
			return id, fmt.Errorf("looking up topic %s: %w", name, err)
		case !created:
			if err := c.createTopic(ctx, admin, name, topicSettings(contents, metadata.Cluster)); err != nil {
				return id, fmt.Errorf("topic %s is missing and cannot be created: %w; have the cluster's owner create it", name, err)
			}
		}
		kafka.Pause(ctx, 20*time.Millisecond) // News of a topic takes a moment to reach every broker.
	}
}

func topicSettings(contents Contents, clusterID string) map[string]*string {
	switch {
	case contents == Images:
		return map[string]*string{kafka.MaxMessageBytes: new(strconv.Itoa(limit.RecordBytes))}
	case clusterID == kafka.EmbeddedID:
		return map[string]*string{kafka.RetentionBytes: new(strconv.Itoa(2 * kafka.PartitionBytes))}
	}
	return nil
}

func (c Cluster) createTopic(ctx context.Context, admin *kadm.Client, name string, settings map[string]*string) error {
	const clusterDefault = -1
	_, err := admin.CreateTopic(ctx, int32(cmp.Or(c.Partitions, broker.DefaultPartitions)), clusterDefault, settings, name)
	if settings != nil && kafka.IsAny(err, kerr.PolicyViolation, kerr.InvalidConfig) {
		return c.createTopic(ctx, admin, name, nil) // Hosted clusters cap the size of a record.
	}
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

// topicRules are the settings by which a topic refuses records.
type topicRules struct {
	batchBytes int32 // the most that it takes at once
	needsKeys  bool  // as a compacted topic does
}

// describeTopic gives Kafka's defaults if the cluster will not say.
func describeTopic(ctx context.Context, client *kgo.Client, topic string) topicRules {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	rules := topicRules{batchBytes: defaultBatchBytes}
	described, _ := kadm.NewClient(client).DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		for _, setting := range resource.Configs {
			if bytes, err := strconv.Atoi(setting.MaybeValue()); setting.Key == kafka.MaxMessageBytes && err == nil {
				rules.batchBytes = int32(min(max(bytes, minBatchBytes), limit.RecordBytes))
			} else if setting.Key == "cleanup.policy" {
				rules.needsKeys = strings.Contains(setting.MaybeValue(), "compact")
			}
		}
	}
	return rules
}

func batchLimit(ctx context.Context, client *kgo.Client, topic string) int32 {
	return describeTopic(ctx, client, topic).batchBytes
}

// Topics names a server's topics, without the cluster's prefix. Empty names take the defaults.
type Topics struct {
	Images      string // "infer"
	Predictions string // "predictions"
	Errors      string // the name of Images, then "-errors"
}

// on gives the names as the cluster knows them.
func (t Topics) on(c Cluster) Topics {
	images := cmp.Or(t.Images, ImagesTopic)
	return Topics{
		Images:      c.Prefix + images,
		Predictions: c.Prefix + cmp.Or(t.Predictions, PredictionsTopic),
		Errors:      c.Prefix + cmp.Or(t.Errors, images+"-errors"),
	}
}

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

	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

const (
	maxTopicName = 249
	// defaultBatchBytes is the most that a topic with Kafka's default settings takes at once.
	defaultBatchBytes = 1048588
	// minBatchBytes is the lowest limit that the client can keep to.
	minBatchBytes = 512
)

var legalTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

var errTopicMissing = errors.New("is missing")

// Contents is what a topic holds, which decides the settings that it is created with.
type Contents int

// The kinds of topic.
const (
	Images       Contents = iota // large records, which the embedded broker keeps until they are committed
	Results                      // small records, of which the embedded broker keeps the newest
	TrainingData                 // large records, which do not expire by default
)

// EnsureTopic creates a topic if it is missing. The name includes the prefix.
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
		case c.NoCreateTopics && errors.Is(err, kerr.UnknownTopicOrPartition):
			return id, setting.Errorf("topic %s %w; have the cluster's owner create it, or leave out %s", name, errTopicMissing, setting.Name("no-create-topics"))
		case !c.NoCreateTopics && !created:
			if err := c.createTopic(ctx, admin, name, contents, metadata.Cluster); err != nil {
				return id, fmt.Errorf("topic %s is missing and cannot be created: %w", name, err)
			}
		}
		kafka.Pause(ctx, 20*time.Millisecond) // News of a topic takes a moment to reach every broker.
	}
}

// topicRules are the settings by which a topic refuses or drops records.
type topicRules struct {
	batchBytes  int32  // the most that it takes at once
	needsKeys   bool   // as a compacted topic does
	retentionMs string // empty if unknown
}

// describeTopic gives Kafka's defaults if the cluster will not say.
func describeTopic(ctx context.Context, client *kgo.Client, topic string) topicRules {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	rules := topicRules{batchBytes: defaultBatchBytes}
	described, _ := kadm.NewClient(client).DescribeTopicConfigs(ctx, topic)
	for _, resource := range described {
		for _, config := range resource.Configs {
			if bytes, err := strconv.Atoi(config.MaybeValue()); config.Key == kafka.MaxMessageBytes && err == nil {
				rules.batchBytes = int32(min(max(bytes, minBatchBytes), limit.RecordBytes))
			} else if config.Key == "cleanup.policy" {
				rules.needsKeys = strings.Contains(config.MaybeValue(), "compact")
			} else if config.Key == retentionMs {
				rules.retentionMs = config.MaybeValue()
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

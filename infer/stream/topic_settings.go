package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// Forever is the retention of a topic whose records never expire.
const Forever time.Duration = -1

const (
	retentionMs = "retention.ms"
	unlimited   = "-1"
)

// ParseRetention reads "forever", a number of days such as "30d", or a duration such as "36h".
func ParseRetention(text string) (time.Duration, error) {
	if text == "forever" {
		return Forever, nil
	}
	number, inDays := strings.CutSuffix(text, "d")
	const day = 24 * time.Hour
	if days, err := strconv.Atoi(number); inDays && err == nil && days > 0 && days < int(math.MaxInt64/day) {
		return time.Duration(days) * day, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= time.Second {
		return age, nil
	}
	return 0, fmt.Errorf("%q is not forever, a number of days such as 30d, or a duration of a second or more such as 36h", text)
}

type topicSettings = map[string]*string

// settingsToTry lists a new topic's settings, best first. Hosted clusters cap the size of a record and
// how long it is kept, so our own defaults give way. A retention that was asked for never does.
func (c Cluster) settingsToTry(contents Contents, clusterID string) (tries []topicSettings) {
	asked, size, keep := topicSettings{}, topicSettings{}, topicSettings{}
	retention, embedded := c.Retention, clusterID == kafka.EmbeddedID
	if contents == TrainingData {
		retention = c.TrainingRetention
	}
	if retention > 0 {
		asked[retentionMs] = new(strconv.FormatInt(retention.Milliseconds(), 10))
	} else if retention < 0 {
		asked[retentionMs] = new(unlimited)
	}
	switch {
	case retention == 0 && contents == TrainingData:
		keep[retentionMs], keep[kafka.RetentionBytes] = new(unlimited), new(unlimited)
	case retention < 0 || retention > 0 && embedded: // A bound on size would cut it short.
		keep[kafka.RetentionBytes] = new(unlimited)
	case contents == Results && embedded:
		keep[kafka.RetentionBytes] = new(strconv.Itoa(2 * kafka.PartitionBytes))
	}
	if contents != Results {
		size[kafka.MaxMessageBytes] = new(strconv.Itoa(limit.RecordBytes))
	}
	for _, keep := range orWithout(keep) {
		for _, size := range orWithout(size) {
			try := maps.Clone(asked)
			maps.Copy(try, keep)
			maps.Copy(try, size)
			tries = append(tries, try)
		}
	}
	return tries
}

func orWithout(settings topicSettings) []topicSettings {
	if len(settings) == 0 {
		return []topicSettings{nil}
	}
	return []topicSettings{settings, nil}
}

func (c Cluster) createTopic(ctx context.Context, admin *kadm.Client, name string, contents Contents, clusterID string) (err error) {
	const clusterDefault = -1
	partitions, replicas := int32(cmp.Or(c.Partitions, broker.DefaultPartitions)), int16(cmp.Or(c.ReplicationFactor, clusterDefault))
	var created kadm.CreateTopicResponse
	for _, settings := range c.settingsToTry(contents, clusterID) {
		if created, err = admin.CreateTopic(ctx, partitions, replicas, settings, name); !kafka.IsAny(err, kerr.PolicyViolation, kerr.InvalidConfig) {
			break
		}
	}
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	if !strings.Contains(err.Error(), created.ErrMessage) {
		err = fmt.Errorf("%w (%s)", err, created.ErrMessage)
	}
	if errors.Is(err, kerr.InvalidReplicationFactor) {
		return setting.Errorf("%w; give a %s that the cluster allows", err, setting.Name("replication-factor"))
	}
	return fmt.Errorf("%w; have the cluster's owner create it", err)
}

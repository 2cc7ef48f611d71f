package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

// refusalTime is how long a topic that refused a write is done without, before it is tried again.
const refusalTime = time.Minute

// outputs is what a server knows of the topics that it writes to. It outlasts sessions, so a batch
// that a topic refused is written differently when it comes again.
type outputs struct {
	config Config
	watch  *topicWatch // the present session's
	topics map[string]*output
	limits sync.Map // each topic's batchBytes, for the client's goroutines
	// separately has each topic written by itself, since one refusal can fail a whole transaction's records.
	separately bool
}

type output struct {
	topicRules
	name    string
	opened  bool  // in this session
	ceiling int32 // on batchBytes, found by trial where the cluster does not tell; none if zero
	refusal error
	retryAt time.Time
}

// begin starts a session, in which each topic is looked up anew.
func (o *outputs) begin(watch *topicWatch) {
	o.watch = watch
	for _, topic := range o.topics {
		topic.opened = false
	}
}

// open returns a topic, and creates it if it is missing.
func (o *outputs) open(ctx context.Context, name string) (*output, error) {
	topic := o.topics[name]
	if topic == nil {
		topic = &output{name: name}
		o.topics[name] = topic
	}
	if topic.refusal != nil && time.Now().After(topic.retryAt) {
		*topic = output{name: name}
	}
	if topic.opened || topic.refusal != nil {
		return topic, nil
	}
	cluster := o.config.Cluster
	if name != o.config.Topics.Predictions && name != o.config.Topics.Errors {
		cluster.Partitions = 1 // All that a class's single key can use, and a model may have a thousand classes.
	}
	if err := o.watch.ensure(ctx, cluster, name, Results); err != nil {
		if o.doWithout(topic, err) {
			return topic, nil
		}
		return nil, err
	}
	rules := describeTopic(ctx, o.watch.admin, name)
	topic.opened, topic.needsKeys = true, topic.needsKeys || rules.needsKeys
	topic.batchBytes = min(rules.batchBytes, cmp.Or(topic.ceiling, defaultBatchBytes))
	o.limits.Store(name, topic.batchBytes)
	return topic, nil
}

func (o *outputs) batchBytes(topic string) int32 {
	stored, _ := o.limits.Load(topic)
	bytes, _ := stored.(int32)
	return cmp.Or(bytes, defaultBatchBytes)
}

// isTopicRefusal reports whether a topic's settings or ACLs are the cause of an error. An outage is no
// refusal: it is waited out, so that nothing is lost to it.
func isTopicRefusal(err error) bool {
	return kafka.IsAny(err, errTopicMissing, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.PolicyViolation, kerr.InvalidTopicException, kerr.InvalidPartitions, kerr.InvalidReplicationFactor,
		kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.MessageTooLarge, kerr.RecordListTooLarge)
}

// doWithout sets aside a topic that refuses us, unless it is that of the predictions.
func (o *outputs) doWithout(topic *output, err error) bool {
	if topic.name == o.config.Topics.Predictions || !isTopicRefusal(err) {
		return false
	}
	topic.refusal, topic.retryAt = err, time.Now().Add(refusalTime)
	o.config.Log.Warn("going on without a topic", "topic", topic.name, "reason", err, "retry_in", refusalTime)
	return true
}

// adapt learns from a failed write. The error that it returns ends the session, and the server too
// only if the next attempt could do no better.
func (o *outputs) adapt(ctx context.Context, err error) error {
	failed, ok := errors.AsType[*writeError](err)
	if !ok {
		return err
	}
	switch topic := o.topics[failed.topic]; {
	case failed.several:
		o.separately = true
	case kafka.IsAny(err, kerr.InvalidRecord, kerr.CorruptMessage) && !topic.needsKeys:
		topic.needsKeys = true
	case kafka.IsAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge) && topic.batchBytes > minBatchBytes:
		if describeTopic(ctx, o.watch.admin, topic.name).batchBytes >= topic.batchBytes {
			topic.ceiling = max(topic.batchBytes/2, minBatchBytes)
		}
	case !o.doWithout(topic, err):
		return err
	}
	return errors.New(err.Error())
}

// admit readies a record for the topic, or says why the topic would refuse it.
func (t *output) admit(record *kgo.Record, id string) error {
	if t.refusal != nil {
		return t.refusal
	}
	if record.Topic = t.name; record.Key == nil && t.needsKeys {
		record.Key = []byte(id)
	}
	const framing = 100 // of a batch with one record
	if bytes := framing + echoedBytes(record) + len(record.Value); bytes > int(t.batchBytes) {
		return fmt.Errorf("the answer's %d bytes do not fit topic %s, which takes %d; raise its %s",
			bytes, t.name, t.batchBytes, kafka.MaxMessageBytes)
	}
	return nil
}

// echoedBytes is the size of a record's key and headers.
func echoedBytes(record *kgo.Record) int {
	bytes := len(record.Key)
	for _, header := range record.Headers {
		bytes += len(header.Key) + len(header.Value) + 8 // with their lengths
	}
	return bytes
}

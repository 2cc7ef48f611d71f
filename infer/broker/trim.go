package broker

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/cnn/cnn/internal/kafka"
)

const (
	segmentBytes = 2 << 20 // Disk space comes back a segment at a time.
	trimInterval = 2 * time.Second
	// backlogWarning is the size of a partition at which the log names the group that it waits for.
	backlogWarning = 8 * kafka.PartitionBytes

	retentionMs = "retention.ms"
)

// trimmer bounds the topics' size, which matters because kfake reads the whole log into memory after
// a crash. It takes the place of kfake's own retention, which does not wait for any group.
type trimmer struct {
	*Broker
	log           *slog.Logger
	subscriptions map[string][]string // each group's topics when it last had members
	warned        map[[2]string]bool  // by topic and group
}

// readers is the groups of one topic, by name, with their commits there.
type readers map[string]map[int32]kfake.GroupCommit

func newTrimmer(b *Broker, log *slog.Logger) *trimmer {
	return &trimmer{Broker: b, log: log, warned: map[[2]string]bool{}}
}

func (t *trimmer) run(ctx context.Context) {
	for ticks := time.Tick(trimInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := t.trim(ctx); err != nil && ctx.Err() == nil {
			t.log.Warn("the broker could not trim its topics", "error", err)
		}
	}
}

// trim deletes the records that are past their topic's retention and that every group has committed.
func (t *trimmer) trim(ctx context.Context) error {
	topics, err := t.admin.ListTopics(ctx)
	if err != nil {
		return err
	}
	groups, err := t.readers(ctx)
	if err != nil {
		return err
	}
	for topic := range topics {
		err = errors.Join(err, t.trimTopic(ctx, topic, groups[topic]))
	}
	return err
}

// readers finds each topic's groups: those with a commit there, and those that have only subscribed.
func (t *trimmer) readers(ctx context.Context) (map[string]readers, error) {
	names, err := t.admin.ListGroups(ctx)
	if err != nil {
		return nil, err
	}
	byTopic, subscriptions := map[string]readers{}, map[string][]string{}
	for name := range names {
		group := t.cluster.GroupInfo(name)
		if group == nil {
			continue
		}
		if len(group.Members) == 0 {
			subscriptions[name] = t.subscriptions[name]
		}
		for _, member := range group.Members {
			subscriptions[name] = append(subscriptions[name], member.SubscribedTopics...)
		}
		add := func(topic string) {
			if byTopic[topic] == nil {
				byTopic[topic] = readers{}
			}
			byTopic[topic][name] = group.Commits[topic]
		}
		for _, topic := range subscriptions[name] {
			add(topic)
		}
		for topic := range group.Commits {
			add(topic)
		}
	}
	t.subscriptions = subscriptions
	return byTopic, nil
}

func (t *trimmer) trimTopic(ctx context.Context, topic string, groups readers) (err error) {
	info := t.cluster.TopicInfo(topic)
	if info == nil {
		return nil
	}
	// A compacted topic's oldest records may still be their keys' current values.
	if policy := info.Configs["cleanup.policy"]; policy != nil && !strings.Contains(*policy, "delete") {
		return nil
	}
	budget, isSet := setting(info, kafka.RetentionBytes)
	if !isSet && len(groups) > 0 { // With no group yet, its images are still unanswered.
		budget = kafka.PartitionBytes
	}
	var unexpired kadm.ListedOffsets
	if age, _ := setting(info, retentionMs); age >= 0 {
		if unexpired, err = t.admin.ListOffsetsAfterMilli(ctx, max(time.Now().UnixMilli()-age, 0), topic); err != nil {
			return err
		}
	}
	for _, p := range t.cluster.PartitionInfos(topic) {
		// The last record stays: kfake restarts an empty partition at offset 0, below its readers'
		// commits, and they would skip what came next.
		due := min(max(startWithin(budget, p), unexpired[topic][p.Partition].Offset), p.LastStableOffset, p.HighWatermark-1)
		keepFrom := due
		for group, commits := range groups {
			committed := commits[p.Partition].Offset
			keepFrom = min(keepFrom, committed)
			if key := [2]string{topic, group}; max(committed, p.LogStartOffset) < due && p.NumBytes > backlogWarning && !t.warned[key] {
				t.warned[key] = true
				t.log.Warn("the broker keeps a backlog until this group reads it or is deleted", "topic", topic, "group", group)
			}
		}
		if keepFrom > p.LogStartOffset {
			err = errors.Join(err, t.cluster.DeleteRecords(topic, p.Partition, keepFrom))
		}
	}
	return err
}

// setting reads a number that the topic itself sets. Kafka's -1 means no limit.
func setting(topic *kfake.TopicInfo, name string) (value int64, isSet bool) {
	if text := topic.Configs[name]; text != nil {
		if value, err := strconv.ParseInt(*text, 10, 64); err == nil {
			return value, true
		}
	}
	return -1, false
}

// startWithin estimates the offset from which a partition would hold budget bytes.
func startWithin(budget int64, p *kfake.PartitionInfo) int64 {
	if budget < 0 || p.NumBytes <= budget {
		return p.LogStartOffset
	}
	return p.HighWatermark - int64(float64(p.HighWatermark-p.LogStartOffset)*float64(budget)/float64(p.NumBytes))
}

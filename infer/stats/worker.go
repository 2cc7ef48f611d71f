package stats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/setting"
)

const (
	stepInterval   = 200 * time.Millisecond
	commitInterval = 5 * time.Second
)

// errNewPartitions restarts the work, which then reads them too.
var errNewPartitions = errors.New("the topic has gained partitions")

// worker is the active process, for one generation of the group.
type worker struct {
	Config
	member     *kafka.Member
	memberID   string
	generation int32
	client     *kgo.Client
	topicID    kadm.TopicID
	tracker    *tracker
	warned     bool // of a record that the registry cannot read
	metrics    *metrics
}

func (w *worker) run(ctx context.Context) error {
	checkpoints, err := w.fetchCheckpoints(ctx)
	if err != nil {
		return err
	}
	w.tracker = newTracker(w.Config, checkpoints, time.Now())
	if err := w.replay(ctx, checkpoints); err != nil {
		return err
	}
	reader, err := w.openReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()

	var due []Summary
	var committed time.Time
	for caughtUp := true; ctx.Err() == nil; {
		if caughtUp {
			if err := w.markBacklog(ctx); err != nil {
				return err
			}
		}
		if err := w.read(ctx, reader, func(record *kgo.Record, now time.Time) { w.tracker.take(record, now, false) }); err != nil {
			return err
		}
		due, caughtUp = w.tracker.step(time.Now())
		w.metrics.watermark.Set(float64(w.tracker.watermark) / 1000)
		if len(due) > 0 || time.Since(committed) > commitInterval {
			if err := w.write(ctx, due); err != nil {
				return err
			}
			committed = time.Now()
		}
	}
	return ctx.Err()
}

// fetchCheckpoints gives every partition a checkpoint that lies within its log.
func (w *worker) fetchCheckpoints(ctx context.Context) (map[int32]checkpoint, error) {
	admin := kadm.NewClient(w.client)
	topics, err := admin.ListTopics(ctx, w.Topic)
	if err != nil {
		return nil, err
	}
	w.topicID = topics[w.Topic].ID
	starts, err := admin.ListStartOffsets(ctx, w.Topic)
	if err = cmp.Or(err, starts.Error()); err != nil {
		return nil, err
	}
	commits, err := admin.FetchOffsetsForTopics(ctx, w.member.Group, w.Topic)
	if err != nil {
		return nil, err
	}
	checkpoints := map[int32]checkpoint{}
	for id, start := range starts[w.Topic] {
		commit := commits[w.Topic][id]
		mark := checkpointOf(commit.Offset)
		mark.Offset = max(commit.At, start.Offset)
		checkpoints[id] = mark
	}
	return checkpoints, nil
}

func checkpointOf(commit kadm.Offset) (mark checkpoint) {
	_ = json.Unmarshal([]byte(commit.Metadata), &mark) // Offsets that were set by hand have none.
	return mark
}

// readUpTo is where lag counts from. The commit itself stays at the oldest open window, which is no backlog.
func readUpTo(commit kadm.Offset) int64 { return max(commit.At, checkpointOf(commit).Read) }

// replay rebuilds the windows that were open at the last commit.
func (w *worker) replay(ctx context.Context, checkpoints map[int32]checkpoint) error {
	if w.Clock { // When the records were first read is not known; they count as arriving now.
		return nil
	}
	reader, err := w.openReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	for id, mark := range checkpoints {
		for p := w.tracker.partitions[id]; p.next < mark.Read; {
			err := w.read(ctx, reader, func(record *kgo.Record, now time.Time) {
				if end := checkpoints[record.Partition].Read; record.Offset < end {
					w.tracker.take(record, now, true)
				} else {
					w.tracker.partitions[record.Partition].next = max(end, checkpoints[record.Partition].Offset)
					reader.PauseFetchPartitions(map[string][]int32{w.Topic: {record.Partition}})
				}
			})
			if err != nil {
				return err
			}
		}
	}
	w.tracker.advance(w.tracker.watermark) // These summaries were written before the commit.
	w.tracker.tally = tally{}
	return nil
}

// openReader reads every partition from where the tracker stands. It keeps the markers that end
// transactions, without which a partition would never seem to be read to its end.
func (w *worker) openReader(ctx context.Context) (*kgo.Client, error) {
	offsets := map[int32]kgo.Offset{}
	for id, p := range w.tracker.partitions {
		offsets[id] = kgo.NewOffset().At(p.next)
	}
	return w.Cluster.Connect(ctx, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{w.Topic: offsets}), kgo.KeepControlRecords())
}

// read passes on the records that arrive within one step.
func (w *worker) read(ctx context.Context, reader *kgo.Client, take func(*kgo.Record, time.Time)) error {
	step, cancel := context.WithTimeout(ctx, stepInterval)
	defer cancel()
	for step.Err() == nil {
		fetches := reader.PollFetches(step)
		now := time.Now()
		for record := range fetches.RecordsAll() {
			if err := w.toJSON(ctx, record); err != nil {
				return err
			}
			take(record, now)
		}
		if err := fetches.Err(); err != nil && step.Err() == nil {
			return err
		}
	}
	return ctx.Err()
}

// toJSON rewrites a prediction that has a schema. The error is the registry's, and the record then comes again.
func (w *worker) toJSON(ctx context.Context, record *kgo.Record) error {
	if record.Attrs.IsControl() {
		return nil
	}
	text, err := w.Registry.PredictionJSON(ctx, record)
	if errors.Is(err, registry.ErrNeeded) { // To go on would commit past them all.
		return kafka.Permanent{Err: err}
	}
	if _, malformed := errors.AsType[infer.ImageError](err); !malformed {
		record.Value = text
		return err
	}
	if !w.warned {
		w.warned = true
		w.Log.Warn("cannot read a prediction", "error", setting.WithFlags(err))
	}
	return nil
}

// markBacklog counts what lies behind an open transaction as backlog, so that time waits for it. A dead
// server's transaction can hide other servers' answers for longer than any grace period.
func (w *worker) markBacklog(ctx context.Context) error {
	listed, err := kadm.NewClient(w.client).ListEndOffsets(ctx, w.Topic)
	if err = cmp.Or(err, listed.Error()); err != nil {
		return err
	}
	if len(listed[w.Topic]) > len(w.tracker.partitions) {
		return errNewPartitions
	}
	ends := map[int32]int64{}
	listed.Each(func(end kadm.ListedOffset) { ends[end.Partition] = end.Offset })
	w.tracker.markBacklog(ends)
	return nil
}

// write produces the summaries and then commits, even if ctx ends meanwhile. A crash between the two
// repeats them.
func (w *worker) write(ctx context.Context, due []Summary) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	records := make([]*kgo.Record, len(due))
	for i, summary := range due {
		value, err := json.Marshal(summary)
		if err != nil {
			return err
		}
		records[i] = &kgo.Record{Topic: w.OutTopic, Key: []byte(summary.Label), Value: value}
	}
	failures := map[*kgo.Record]error{}
	for _, result := range w.client.ProduceSync(ctx, records...) {
		failures[result.Record] = result.Err
	}
	for i, record := range records {
		err := failures[record]
		if isRefusal(err) { // A whole batch fails for one record in it.
			err = w.client.ProduceSync(ctx, &kgo.Record{Topic: record.Topic, Key: record.Key, Value: record.Value}).FirstErr()
		}
		switch {
		case isRefusal(err):
			w.metrics.summaries.WithLabelValues("refused").Inc()
			w.Log.Warn("left out a summary that its topic refuses", "topic", w.OutTopic, "label", due[i].Label, "error", err)
		case err != nil:
			return fmt.Errorf("writing to %s: %w", w.OutTopic, err)
		default:
			w.metrics.summaries.WithLabelValues("written").Inc()
			if w.OnSummary != nil {
				w.OnSummary(due[i])
			}
		}
	}
	if t := w.tracker; t.late+t.malformed+t.future > 0 {
		w.Log.Warn("left records out", "late", t.late, "malformed", t.malformed, "future", t.future)
	}
	w.metrics.count(w.tracker.tally)
	w.tracker.tally = tally{}
	return w.commit(ctx)
}

// isRefusal reports whether a record would fail however often it was sent.
func isRefusal(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidRecord)
}

// commit stores the checkpoints under the worker's own generation, so that the group refuses them once
// another process has taken over.
func (w *worker) commit(ctx context.Context) error {
	topic := kmsg.NewOffsetCommitRequestTopic()
	topic.Topic, topic.TopicID = w.Topic, w.topicID
	for id, mark := range w.tracker.checkpoints() {
		metadata, err := json.Marshal(mark)
		if err != nil {
			return err
		}
		partition := kmsg.NewOffsetCommitRequestTopicPartition()
		partition.Partition, partition.Offset, partition.Metadata = id, mark.Offset, new(string(metadata))
		topic.Partitions = append(topic.Partitions, partition)
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.InstanceID = w.member.Group, &w.member.Instance
	request.MemberID, request.Generation = w.memberID, w.generation
	request.Topics = append(request.Topics, topic)
	response, err := request.RequestWith(ctx, w.client)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		for _, partition := range topic.Partitions {
			err = cmp.Or(err, kerr.ErrorForCode(partition.ErrorCode))
		}
	}
	return err
}

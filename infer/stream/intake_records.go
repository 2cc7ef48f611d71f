package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

const (
	intakeBatch = 4096
	// sameMoment is how far apart two events of one image may be stamped, and still count in the order read.
	sameMoment = 10 * time.Millisecond
	// relayedBy is the header that names the group which put a record on the training topic.
	relayedBy = "relayed-by"
)

func (in *Intake) consume(ctx context.Context) error {
	positions, err := in.reportExpired(ctx)
	if err != nil {
		return err
	}
	// Without the markers that end transactions, the commits would stop short of a partition's end.
	options := append(in.member.Options(in.config.Events, in.config.Training),
		kgo.KeepControlRecords(), kgo.BlockRebalanceOnPoll(), kgo.WithContext(ctx))
	client, err := kgo.NewClient(in.config.Cluster.options(options...)...)
	if err != nil {
		return kafka.Permanent{Err: err}
	}
	defer client.CloseAllowingRebalance()
	for ctx.Err() == nil {
		fetches := pauseFailed(client, client.PollRecords(ctx, intakeBatch), in.config.Log)
		if err := checkFetches(fetches, in.config.Log); err != nil {
			return err
		}
		if positions.advance(fetches) { // Records may expire during an outage too.
			if _, err := in.reportExpired(ctx); err != nil {
				return err
			}
		}
		records := map[string][]*kgo.Record{}
		for record := range fetches.RecordsAll() {
			if record.Value != nil && !record.Attrs.IsControl() && !in.relayedByAnother(record) {
				records[record.Topic] = append(records[record.Topic], record)
			}
		}
		var steps errgroup.Group
		steps.Go(func() error { return in.relay(ctx, records[in.config.Events]) })
		steps.Go(func() error { return in.store(ctx, records[in.config.Training]) })
		if err := steps.Wait(); err != nil {
			return err
		}
		if err := in.sink.SavePositions(ctx, positions); err != nil {
			return err
		}
		if err := client.CommitUncommittedOffsets(ctx); err != nil {
			return err
		}
		client.AllowRebalance()
	}
	return nil
}

// relayedByAnother reports whether a record of the training topic is another learner's. It comes from
// a topic that is not this one's, or repeats an event that this one relays for itself.
func (in *Intake) relayedByAnother(record *kgo.Record) bool {
	return record.Topic == in.config.Training && slices.ContainsFunc(record.Headers, func(header kgo.RecordHeader) bool {
		return header.Key == relayedBy && string(header.Value) != in.member.Group
	})
}

// relay acts on records of the events topic.
func (in *Intake) relay(ctx context.Context, records []*kgo.Record) error {
	events, faults := in.readEvents(records)
	var payloads []*kgo.Record
	sources, latest := map[*kgo.Record]int{}, map[uint64]time.Time{}
	for i, event := range events {
		switch {
		case faults[i] != nil:
		case event.Command != "":
			if err := in.sink.Command(ctx, event.Command); err != nil {
				return err
			}
		default:
			at, image := records[i].Timestamp, xxhash.Sum64(event.Image)
			if before := latest[image]; !at.After(before) && before.Sub(at) < sameMoment {
				at = before.Add(time.Millisecond) // Kafka's times are too coarse to order a quick correction.
			}
			if key := records[i].Key; event.ID == "" && !bytes.Equal(key, contentKey(event.Image)) {
				event.ID = shortID(string(key))
			}
			value, _ := json.Marshal(event.Labelled) // Strings and bytes always encode.
			payload := &kgo.Record{Topic: in.config.Training, Key: []byte(event.Label), Value: value, Timestamp: at}
			payload.Headers = []kgo.RecordHeader{{Key: relayedBy, Value: []byte(in.member.Group)}}
			payloads = append(payloads, payload)
			sources[payload], latest[image] = i, at
		}
	}
	for _, result := range in.produce(ctx, payloads...) {
		if errors.Is(result.Err, kerr.MessageTooLarge) {
			faults[sources[result.Record]] = fmt.Errorf("the image does not fit topic %s; raise its %s",
				in.config.Training, kafka.MaxMessageBytes)
		} else if result.Err != nil {
			return result.Err
		}
	}
	return in.refuse(ctx, records, faults)
}

func (in *Intake) readEvents(records []*kgo.Record) (events []Event, faults []error) {
	events, faults = make([]Event, len(records)), make([]error, len(records))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, record := range records {
		readers.Go(func() error {
			if events[i], faults[i] = ParseEvent(record.Value); faults[i] == nil {
				faults[i] = in.sink.Check(events[i])
			}
			return nil
		})
	}
	_ = readers.Wait()
	return events, faults
}

// store acts on records of the training topic, which other programs may write too.
func (in *Intake) store(ctx context.Context, records []*kgo.Record) error {
	var arrivals []Arrival
	var sources []int
	faults := make([]error, len(records))
	for i, record := range records {
		var image Labelled
		if image, faults[i] = parseLabelled(record.Value); faults[i] == nil {
			arrivals, sources = append(arrivals, Arrival{image, record.Timestamp}), append(sources, i)
		}
	}
	refused, err := in.sink.Store(ctx, arrivals)
	if err != nil {
		return err
	}
	for i, fault := range refused {
		faults[sources[i]] = fault
	}
	return in.refuse(ctx, records, faults)
}

// refuse counts one topic's records, and writes the faults that are not nil to the errors topic.
func (in *Intake) refuse(ctx context.Context, records []*kgo.Record, faults []error) error {
	var refusals []serving.Answer
	for i, record := range records {
		if faults[i] == nil {
			continue
		}
		key := record.Key[:min(len(record.Key), limit.IDBytes)]
		fault := cmp.Or(unreadable(record), faults[i])
		answer := serving.Answer{
			ID: cmp.Or(string(key), placeOf(record)), Error: fmt.Sprintf("%.1000s", fault), Source: sourceOf(record),
		}
		refusals = append(refusals, answer)
		if len(refusals) == 1 {
			in.config.Log.Warn("refused an event", "id", answer.ID, "reason", answer.Error, "see", in.config.Errors)
		}
	}
	if len(records) > 0 {
		in.metrics.count(records[0].Topic, len(records), len(refusals))
	}
	return in.report(ctx, refusals)
}

// report writes errors to their topic, each with a key in case that is compacted. One that the topic
// refuses goes to the log, or it would stop the learner each time that its event came.
func (in *Intake) report(ctx context.Context, answers []serving.Answer) error {
	records := make([]*kgo.Record, len(answers))
	for i, answer := range answers {
		records[i] = &kgo.Record{Topic: in.config.Errors, Key: []byte(answer.ID), Value: answer.AppendJSON(nil)}
	}
	for _, result := range in.produce(ctx, records...) {
		if isTopicRefusal(result.Err) || errors.Is(result.Err, kerr.UnknownTopicOrPartition) {
			in.config.Log.Error("the errors topic cannot take an error", "reason", result.Err, "error", string(result.Record.Value))
		} else if result.Err != nil {
			return result.Err
		}
	}
	return nil
}

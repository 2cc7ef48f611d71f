package stream

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/offsets"
)

// Partition names one partition of a topic.
type Partition struct {
	Topic  string
	Number int32
}

// Positions holds the offset of the next record to read in each partition.
type Positions map[Partition]int64

// advance moves the positions past the records, and reports whether these left any offset out.
func (p Positions) advance(fetches kgo.Fetches) (gap bool) {
	for record := range fetches.RecordsAll() {
		partition := Partition{record.Topic, record.Partition}
		gap, p[partition] = gap || record.Offset > p[partition], record.Offset+1
	}
	return gap
}

// CatchUp returns once the sink has every image that was sent before the call.
func (in *Intake) CatchUp(ctx context.Context) error {
	reader := offsets.NewReader(in.producer)
	defer reader.Close()
	for _, topic := range []string{in.config.Events, in.config.Training} {
		ends, err := kadm.NewClient(in.producer).ListCommittedOffsets(ctx, topic)
		if err = cmp.Or(err, ends.Error()); err != nil {
			return fmt.Errorf("finding the end of %s: %w", topic, err)
		}
		for !in.reached(ctx, reader, topic, ends) {
			if !kafka.Pause(ctx, 100*time.Millisecond) {
				return fmt.Errorf("reading %s to its end: %w", topic, ctx.Err())
			}
		}
	}
	return nil
}

func (in *Intake) reached(ctx context.Context, reader *offsets.Reader, topic string, ends kadm.ListedOffsets) bool {
	starts, _ := kadm.NewClient(in.producer).ListStartOffsets(ctx, topic) // What the cluster cannot say yet counts as zero.
	commits, _ := reader.Committed(ctx, in.member.Group)
	for partition, end := range ends[topic] {
		if max(starts[topic][partition].Offset, commits[topic][partition].At) < end.Offset {
			return false
		}
	}
	return true
}

// reportExpired says, once, which records the cluster deleted before they were read. The group's
// offsets cannot always tell: they expire too, and a partition that was empty has none. So the sink
// keeps the positions as well. It returns where reading goes on.
func (in *Intake) reportExpired(ctx context.Context) (Positions, error) {
	reader := offsets.NewReader(in.producer)
	defer reader.Close()
	commits, err := reader.Committed(ctx, in.member.Group)
	if err != nil {
		return nil, fmt.Errorf("finding the offsets of group %s: %w", in.member.Group, err)
	}
	saved, err := in.sink.Positions(ctx)
	if err != nil {
		return nil, err
	}
	// A partition that cannot answer must not hold up the others. It is looked at again when its records come.
	starts, _ := kadm.NewClient(in.producer).ListStartOffsets(ctx, in.config.Events, in.config.Training)
	var reports []serving.Answer
	positions, expired := Positions{}, map[string]int64{}
	starts.Each(func(start kadm.ListedOffset) {
		if start.Err != nil {
			return
		}
		partition := Partition{start.Topic, start.Partition}
		next, known := saved[partition]
		if commit, found := commits.Lookup(start.Topic, start.Partition); found && commit.At >= 0 {
			next, known = max(next, commit.At), true
		}
		if positions[partition] = max(next, start.Offset); known && next < start.Offset {
			expired[start.Topic] += start.Offset - next
			first := &kgo.Record{Topic: start.Topic, Partition: start.Partition, Offset: next}
			reason := fmt.Sprintf("offsets %d to %d expired before the learner read them", next, start.Offset-1)
			reports = append(reports, serving.Answer{ID: placeOf(first), Error: reason, Source: sourceOf(first)})
		}
	})
	for topic, count := range expired {
		in.metrics.expired.Add(float64(count))
		in.config.Log.Error("events expired before they were read; send them again, and raise the topic's retention",
			"topic", topic, "records", count, "see", in.config.Errors)
	}
	if err := in.report(ctx, reports); err != nil {
		return nil, err
	}
	return positions, in.sink.SavePositions(ctx, positions)
}

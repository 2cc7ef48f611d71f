package stream

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Start is where a new group begins to read. The zero value is the earliest record.
type Start struct {
	Latest bool      // only what arrives from now on
	Time   time.Time // the records stamped at this time or later
}

// ParseStart reads "earliest", "latest", a time in RFC 3339, a date (in UTC), or a duration such as
// "2h", which means that long ago.
func ParseStart(text string) (Start, error) {
	if text == "earliest" || text == "latest" {
		return Start{Latest: text == "latest"}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return Start{Time: at}, nil
		}
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return Start{Time: time.Now().Add(-ago.Abs())}, nil
	}
	return Start{}, fmt.Errorf("%q is not earliest, latest, a time such as 2026-01-31T08:00:00Z or an age such as 2h", text)
}

// Pin commits the start as the offsets of a group that has none on the topic. Left to the consumer,
// "latest" would be looked up anew after each restart until a partition's first commit, and skip what
// came in between.
func (s Start) Pin(ctx context.Context, client *kgo.Client, group, topic string) error {
	if !s.Latest && s.Time.IsZero() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	admin := kadm.NewClient(client)
	if hasCommits(ctx, admin, group, topic) {
		return nil
	}
	offsets, err := s.offsets(ctx, admin, topic)
	if err = errors.Join(err, offsets.Error()); err == nil {
		err = admin.CommitAllOffsets(ctx, group, offsets.Offsets())
	}
	if err != nil && !hasCommits(ctx, admin, group, topic) { // Another member may have been first.
		return fmt.Errorf("setting where group %s starts: %w", group, err)
	}
	return nil
}

func (s Start) offsets(ctx context.Context, admin *kadm.Client, topic string) (kadm.ListedOffsets, error) {
	if s.Latest {
		return admin.ListCommittedOffsets(ctx, topic)
	}
	return admin.ListOffsetsAfterMilli(ctx, max(s.Time.UnixMilli(), 0), topic)
}

// hasCommits errs on the side of yes: to move a group that has begun would skip records.
func hasCommits(ctx context.Context, admin *kadm.Client, group, topic string) bool {
	committed, err := admin.FetchOffsetsForTopics(ctx, group, topic)
	for _, offset := range committed[topic] {
		if offset.At >= 0 {
			return true
		}
	}
	return err != nil && !errors.Is(err, kerr.GroupIDNotFound)
}

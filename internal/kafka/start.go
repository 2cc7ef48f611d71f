package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Start has the fields of stream.Start, which converts to it.
type Start struct {
	Latest bool
	Time   time.Time
}

// Pin commits the start as the offsets of a group that has none on the topic. Left to the consumer,
// "latest" would be looked up anew after each restart until a partition's first commit, and skip what
// came in between.
func (s Start) Pin(ctx context.Context, client *kgo.Client, group, topic string) error {
	if !s.Latest && s.Time.IsZero() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, RequestTimeout)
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

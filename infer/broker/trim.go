package broker

import (
	"context"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

const (
	// PartitionBytes is what a partition keeps of the records that its readers are done with. As a
	// topic's retention.bytes, it also bounds a topic that nobody reads.
	PartitionBytes = 8 << 20

	segmentBytes = 2 << 20 // Disk space comes back a segment at a time.
	trimInterval = 2 * time.Second
)

// keepTrimmed bounds the topics' size, which matters because kfake reads the whole log into memory
// after a crash.
func (b *Broker) keepTrimmed(ctx context.Context, log *slog.Logger) {
	for ticks := time.Tick(trimInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if err := b.trim(ctx); err != nil && ctx.Err() == nil {
			log.Warn("the broker could not trim its topics", "error", err)
		}
	}
}

// trim applies the topics' own retention settings, then deletes old records that every group on their
// topic has committed. A topic that no group reads yet keeps everything.
func (b *Broker) trim(ctx context.Context) error {
	b.cluster.ApplyRetention()
	groups, err := b.admin.ListGroups(ctx)
	if err != nil {
		return err
	}
	readers := map[string][]map[int32]kfake.GroupCommit{}
	for name := range groups {
		if group := b.cluster.GroupInfo(name); group != nil {
			for topic, commits := range group.Commits {
				readers[topic] = append(readers[topic], commits)
			}
		}
	}
	for topic, groups := range readers {
		for _, partition := range b.cluster.PartitionInfos(topic) {
			keepFrom := startWithinBudget(partition)
			for _, commits := range groups {
				keepFrom = min(keepFrom, commits[partition.Partition].Offset)
			}
			if keepFrom <= partition.LogStartOffset {
				continue
			}
			if err := b.cluster.DeleteRecords(topic, partition.Partition, keepFrom); err != nil {
				return err
			}
		}
	}
	return nil
}

// startWithinBudget estimates the offset from which a partition would hold PartitionBytes. It always
// keeps the last record: kfake restarts an empty partition at offset 0, below its readers' commits,
// and they would skip what came next.
func startWithinBudget(p *kfake.PartitionInfo) int64 {
	if p.NumBytes <= PartitionBytes {
		return p.LogStartOffset
	}
	kept := (p.HighWatermark - p.LogStartOffset) * PartitionBytes / p.NumBytes
	return p.HighWatermark - max(kept, 1)
}

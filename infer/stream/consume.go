package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

// A batch is whatever has arrived, so an idle server adds no wait. Under load it grows until it takes
// about batchTime, beside which a commit costs little.
const (
	minBatch  = 32
	maxBatch  = 16384
	batchTime = time.Second
	// topUpWait is about one round trip to a broker.
	topUpWait = 3 * time.Millisecond
	// stopTimeout is how long the batch in hand may take once the server is told to stop.
	stopTimeout = 15 * time.Second
	// idleTime without a record shows that a batch which failed is no longer this server's to answer.
	idleTime = 10 * time.Second
	// partitionPause is how long a partition is left alone after it could not be read.
	partitionPause = 5 * time.Second
)

// consume answers one batch after another. It never polls ahead of a commit, which covers
// everything polled; the client fetches the next batch meanwhile.
func (s *Server) consume(ctx context.Context, session *session) error {
	finishing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() {
		if !errors.Is(context.Cause(ctx), errTopicDeleted) {
			kafka.Pause(finishing, stopTimeout)
		}
		abandon()
	})()

	var b batch
	for size := minBatch; ; {
		fetches := pauseFailed(session.client, poll(ctx, session.client, size), s.config.Log)
		if err := checkFetches(fetches, s.config.Log); err != nil {
			return err
		}
		if polled := fetches.NumRecords(); polled > 0 {
			began := time.Now()
			if err := s.answer(finishing, session, fetches, &b); err != nil {
				return err
			}
			if took := time.Since(began); polled == size || took > batchTime {
				affordable := int(float64(polled) * float64(batchTime) / float64(took+1))
				size = max(minBatch, min(affordable, 8*size, maxBatch))
			}
		}
		s.failure.Store(nil)
		session.client.AllowRebalance()
		if ctx.Err() != nil {
			return nil
		}
	}
}

// poll returns up to size records. A fetch that is already waiting ended early in the last batch, so
// what has come since is fetched too, rather than left to wait out one more commit.
func poll(ctx context.Context, client *kgo.Client, size int) kgo.Fetches {
	waiting := client.BufferedFetchRecords() > 0
	ctx, cancel := context.WithTimeout(ctx, idleTime)
	defer cancel()
	fetches := client.PollRecords(ctx, size)
	if room := size - fetches.NumRecords(); waiting && room > 0 {
		ctx, cancel := context.WithTimeout(ctx, topUpWait)
		defer cancel()
		fetches = append(fetches, client.PollRecords(ctx, room)...)
	}
	return fetches
}

// pauseFailed clears the errors that concern one partition alone, such as a wrong checksum, so that the
// others go on. That partition skips nothing, and is tried again after a pause.
func pauseFailed(client *kgo.Client, fetches kgo.Fetches, log *slog.Logger) kgo.Fetches {
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for i := range topic.Partitions {
				p := &topic.Partitions[i]
				_, lost := errors.AsType[*kgo.ErrDataLoss](p.Err)
				if p.Err == nil || lost || topic.Topic == "" || p.Partition < 0 || kafka.IsAny(p.Err, kerr.UnknownTopicID,
					kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.SaslAuthenticationFailed) {
					continue
				}
				log.Warn("cannot read a partition; the others go on", "topic", topic.Topic, "partition", p.Partition, "error", p.Err)
				failed := map[string][]int32{topic.Topic: {p.Partition}}
				client.PauseFetchPartitions(failed)
				time.AfterFunc(partitionPause, func() { client.ResumeFetchPartitions(failed) })
				p.Err = nil
			}
		}
	}
	return fetches
}

func checkFetches(fetches kgo.Fetches, log *slog.Logger) error {
	for _, failure := range fetches.Errors() {
		if _, lost := errors.AsType[*kgo.ErrDataLoss](failure.Err); lost {
			log.Warn("the cluster lost records", "error", failure.Err) // The client has found its place again.
		} else if !kafka.IsAny(failure.Err, context.Canceled, context.DeadlineExceeded) {
			return fmt.Errorf("reading %s: %w", cmp.Or(failure.Topic, "from Kafka"), failure.Err)
		}
	}
	return nil
}

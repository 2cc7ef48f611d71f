package stats

import (
	"context"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

// whenElected joins the group, which serves only as an election: whoever is given partition 0 does
// all the work, until the next rebalance.
func (s *Summariser) whenElected(ctx context.Context, member *kafka.Member, client *kgo.Client) error {
	defer s.joined.Store(false)
	config := s.config
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	terms := make(chan context.Context)
	var working sync.Mutex
	endTerm := func() {} // kgo runs its callbacks one at a time.
	voter, err := config.Cluster.Connect(ctx, append(member.Options(config.Topic),
		kgo.Balancers(kgo.RangeBalancer()),
		kgo.OnPartitionsAssigned(func(_ context.Context, voter *kgo.Client, assigned map[string][]int32) {
			voter.PauseFetchTopics(config.Topic)
			s.joined.Store(true)
			if !slices.Contains(assigned[config.Topic], 0) {
				config.Log.Info("standing by: another process is active", "group", member.Group)
				return
			}
			term, cancel := context.WithCancel(ctx)
			endTerm = func() { // The rebalance waits, so that a last commit is not refused.
				cancel()
				working.Lock()
				defer working.Unlock()
			}
			select {
			case terms <- term:
			case <-ctx.Done():
			}
		}),
		kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) { endTerm() }),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { endTerm() }),
	)...)
	if err != nil {
		return err
	}
	defer voter.Close()
	defer fail(nil)
	go func() { // With the topic paused, a poll brings nothing but the group's errors.
		for ctx.Err() == nil {
			if err := voter.PollFetches(ctx).Err(); err != nil {
				fail(err)
			}
		}
	}()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case term := <-terms:
			config.Log.Info("summarising", "brokers", config.Cluster.String(), "topic", config.Topic, "out", config.OutTopic, "group", member.Group)
			work := worker{Config: config, member: member, client: client, metrics: s.metrics}
			work.memberID, work.generation = voter.GroupMetadata()
			working.Lock()
			s.metrics.active.Set(1)
			err := work.run(term)
			s.metrics.active.Set(0)
			working.Unlock()
			if term.Err() == nil {
				return err
			}
		}
	}
}

// Package stats summarises the confidence of predictions per class, over windows of a Kafka topic.
//
// One process in a group is active and reads every partition; any others stand by. It keeps no state
// of its own: it commits the offsets of its oldest open window, and reads from there after a restart.
package stats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/stream"
)

// The default topic for summaries, and the default group.
const (
	Topic = "class-stats"
	Group = "cnn-stats"
)

const headerPrefix = "header:"

// Config says what to summarise. Only Windows is required.
type Config struct {
	Windows
	By    string // "label" (the default), "key", "model" or "header:NAME"
	Clock bool   // place records by when they are read, not by their own time

	Cluster         stream.Cluster
	Topic, OutTopic string // "predictions" and "class-stats"
	Group, Instance string // "cnn-stats"; see [stream.Cluster.Member]
	Start           stream.Start

	OnSummary func(Summary) // called once a summary is on the topic
	Log       *slog.Logger  // silent if nil
}

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	header, isHeader := strings.CutPrefix(c.By, headerPrefix)
	if !slices.Contains([]string{"", "label", "key", "model"}, c.By) && (!isHeader || header == "") {
		return fmt.Errorf("predictions are grouped by label, key, model or header:NAME, not %q", c.By)
	}
	if cmp.Or(c.Topic, stream.PredictionsTopic) == cmp.Or(c.OutTopic, Topic) {
		return errors.New("summaries cannot go to the topic that they are made from")
	}
	return c.Windows.Validate()
}

// Run writes summaries until ctx ends, and then returns nil. It rides out a cluster's outages.
func Run(ctx context.Context, config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	cluster := config.Cluster
	config.Topic = cluster.Prefix + cmp.Or(config.Topic, stream.PredictionsTopic)
	config.OutTopic = cluster.Prefix + cmp.Or(config.OutTopic, Topic)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))

	client, err := cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	member, err := cluster.Member(cmp.Or(config.Group, Group), config.Instance)
	if err != nil {
		return err
	}
	defer member.Close(ctx, client)
	for _, topic := range []string{config.Topic, config.OutTopic} {
		if err := cluster.EnsureTopic(ctx, client, topic, stream.Results); err != nil {
			return err
		}
	}
	if err := config.Start.Pin(ctx, client, member.Group, config.Topic); err != nil {
		return err
	}
	return member.Retry(ctx, config.Log, func() error { return whenElected(ctx, config, member, client) })
}

// whenElected joins the group, which serves only as an election: whoever is given partition 0 does
// all the work, until the next rebalance.
func whenElected(ctx context.Context, config Config, member *stream.Member, client *kgo.Client) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	terms := make(chan context.Context)
	var working sync.Mutex
	endTerm := func() {} // kgo runs its callbacks one at a time.
	voter, err := config.Cluster.Connect(ctx, append(member.Options(config.Topic),
		kgo.Balancers(kgo.RangeBalancer()),
		kgo.OnPartitionsAssigned(func(_ context.Context, voter *kgo.Client, assigned map[string][]int32) {
			voter.PauseFetchTopics(config.Topic)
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
			config.Log.Info("summarising", "topic", config.Topic, "out", config.OutTopic, "group", member.Group)
			work := worker{Config: config, member: member, client: client}
			work.memberID, work.generation = voter.GroupMetadata()
			working.Lock()
			err := work.run(term)
			working.Unlock()
			if term.Err() == nil {
				return err
			}
		}
	}
}

const (
	stepInterval   = 200 * time.Millisecond
	commitInterval = 5 * time.Second
	quietAfter     = time.Second
)

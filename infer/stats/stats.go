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
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/kafka"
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
	Group, Instance string // "cnn-stats"; by default the host's name and a number; keep it over restarts
	Start           stream.Start
	Registry        *registry.Client // reads predictions in Avro and Protobuf

	OnSummary func(Summary)        // called once a summary is on the topic
	Log       *slog.Logger         // silent if nil
	Metrics   *prometheus.Registry // takes the metrics, if set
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
	return c.validate()
}

// Run is [New] and then [Summariser.Run].
func Run(ctx context.Context, config Config) error {
	summariser, err := New(config)
	if err != nil {
		return err
	}
	return summariser.Run(ctx)
}

// Summariser is one process of a group, which is either active or standing by.
type Summariser struct {
	config  Config // with the prefix and the defaults applied
	metrics *metrics
	joined  atomic.Bool
}

// New checks the settings, and registers the metrics.
func New(config Config) (*Summariser, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.Topic = config.Cluster.Prefix + cmp.Or(config.Topic, stream.PredictionsTopic)
	config.OutTopic = config.Cluster.Prefix + cmp.Or(config.OutTopic, Topic)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	metrics, err := newMetrics(config.Metrics)
	if err != nil {
		return nil, err
	}
	return &Summariser{config: config, metrics: metrics}, nil
}

// Ready returns nil while the cluster answers, and the process has its place in the group.
func (s *Summariser) Ready() error {
	if !s.metrics.kafka.Up() || !s.joined.Load() {
		return kafka.ErrNotConnected
	}
	return nil
}

// Run writes summaries until ctx ends, and then returns nil. It fails if the cluster cannot be reached
// at the start (see [stream.Await]), but rides out later outages.
func (s *Summariser) Run(ctx context.Context) error {
	config, cluster := s.config, s.config.Cluster
	client, err := cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	member, err := kafka.NewMember(cluster.Prefix+cmp.Or(config.Group, Group), config.Instance)
	if err != nil {
		return err
	}
	defer member.Close(ctx, client)
	ensureTopics := func(client *kgo.Client) error {
		return errors.Join(
			cluster.EnsureTopic(ctx, client, config.Topic, stream.Results),
			cluster.EnsureTopic(ctx, client, config.OutTopic, stream.Results))
	}
	if err := ensureTopics(client); err != nil {
		return err
	}
	if err := kafka.Start(config.Start).Pin(ctx, client, member.Group, config.Topic); err != nil {
		return err
	}
	defer s.metrics.kafka.Start(ctx, kafka.Monitored{
		Client: client, Ping: cluster.Ping, Member: member, Topics: []string{config.Topic}, Position: readUpTo, Log: config.Log,
	})()
	return member.Retry(ctx, config.Log, func() error {
		client, err := cluster.Connect(ctx) // An older one would still write to a topic that has been deleted.
		if err != nil {
			return err
		}
		defer client.Close()
		if err := ensureTopics(client); err != nil {
			return err
		}
		return s.whenElected(ctx, member, client)
	})
}

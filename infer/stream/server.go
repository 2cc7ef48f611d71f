package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
)

const pingInterval = 2 * time.Second

// Config says where a server reads and writes. Its zero value is the defaults on a local broker.
type Config struct {
	Cluster  Cluster
	Topics   Topics
	Group    string // "cnn-serve" if empty
	Instance string // see [Cluster.Member]
	Start    Start  // for a new group

	AtLeastOnce bool         // do without transactions; a crash may then repeat answers
	Route       bool         // also write each prediction to its class's topic, keyed by label
	Log         *slog.Logger // silent if nil
}

// Server answers the images on a topic. Servers in one group share its partitions.
type Server struct {
	config  Config // with the prefix and the defaults applied
	service *serving.Service
	metrics *metrics

	member      *Member
	admin       *kgo.Client
	answerBytes int32               // the largest batch that the topics for answers take
	routes      map[routeKey]string // the class topics that are known to exist

	consuming, unreachable atomic.Bool
}

// NewServer prepares a server for the service's models. A service has at most one.
func NewServer(service *serving.Service, config Config) (*Server, error) {
	config.Topics = config.Topics.on(config.Cluster)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if t := config.Topics; t.Images == t.Predictions || t.Images == t.Errors {
		return nil, fmt.Errorf("answers cannot go to %s, the topic that the images come from", t.Images)
	}
	metrics, err := newMetrics(service.Metrics().Registry)
	if err != nil {
		return nil, err
	}
	return &Server{config: config, service: service, metrics: metrics, routes: map[routeKey]string{}}, nil
}

// Ready returns nil while the server is in touch with the cluster and taking records.
func (s *Server) Ready() error {
	select {
	case <-s.service.Loaded():
	default:
		return errors.New("there is no model yet")
	}
	if s.unreachable.Load() || !s.consuming.Load() {
		return errors.New("not connected to Kafka")
	}
	return nil
}

// Run creates any missing topics and serves until ctx ends; it then finishes the batch in hand and
// returns nil. It fails if the cluster cannot be reached at the start, but rides out later outages.
func (s *Server) Run(ctx context.Context) (err error) {
	cluster := s.config.Cluster
	if s.admin, err = cluster.Connect(ctx); err != nil {
		return err
	}
	defer s.admin.Close()
	if s.member, err = cluster.Member(cmp.Or(s.config.Group, ServeGroup), s.config.Instance); err != nil {
		return err
	}
	defer s.member.Close(ctx, s.admin)
	if err := s.prepare(ctx); err != nil {
		return cmp.Or(s.member.refusal(err), err)
	}

	select {
	case <-s.service.Loaded(): // Until then the images wait on their topic.
	case <-ctx.Done():
		return nil
	}

	watching, stopWatching := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.watchCluster(watching) })
	defer watcher.Wait()
	defer stopWatching()

	announce := sync.OnceFunc(func() {
		s.config.Log.Info("serving", "topic", s.config.Topics.Images, "out", s.config.Topics.Predictions,
			"group", s.member.Group, "instance", s.member.Instance, "exactly_once", !s.config.AtLeastOnce)
	})
	return s.member.Retry(ctx, s.config.Log, func() error {
		session, err := s.openSession(ctx)
		if err != nil {
			return err
		}
		defer session.close()
		announce()
		s.consuming.Store(true)
		defer s.consuming.Store(false)
		return s.consume(ctx, session)
	})
}

func (s *Server) prepare(ctx context.Context) error {
	cluster, topics := s.config.Cluster, s.config.Topics
	if err := cluster.EnsureTopic(ctx, s.admin, topics.Images, Images); err != nil {
		return err
	}
	s.answerBytes = defaultBatchBytes
	for _, topic := range []string{topics.Predictions, topics.Errors} {
		if err := cluster.EnsureTopic(ctx, s.admin, topic, Results); err != nil {
			return err
		}
		s.answerBytes = min(s.answerBytes, batchLimit(ctx, s.admin, topic))
	}
	return s.config.Start.Pin(ctx, s.admin, s.member.Group, topics.Images)
}

// watchCluster reports outages, which the consumer itself sits out in silence.
func (s *Server) watchCluster(ctx context.Context) {
	for pause(ctx, pingInterval) {
		err := s.config.Cluster.ping(ctx, s.admin)
		switch {
		case ctx.Err() != nil || s.unreachable.Swap(err != nil) == (err != nil):
		case err != nil:
			s.config.Log.Warn("lost Kafka; waiting for it", "error", err)
		default:
			s.config.Log.Info("Kafka is back")
		}
	}
}

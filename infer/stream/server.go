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

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
)

// stallTime is how long writing a batch may take before the server counts as not ready.
const stallTime = 5 * time.Second

// Config says where a server reads and writes. Its zero value is the defaults on a local broker.
type Config struct {
	Cluster  Cluster
	Topics   Topics
	Group    string // "cnn-serve" if empty
	Instance string // by default the host's name and a number; keep it over restarts
	Start    Start  // for a new group
	Records  Records

	AtLeastOnce bool         // do without transactions; a crash may then repeat answers
	Route       bool         // also write each prediction to its class's topic, keyed by label
	Log         *slog.Logger // silent if nil
}

// Server answers the images on a topic. Servers in one group share its partitions.
type Server struct {
	config  Config // with the prefix and the defaults applied
	service *serving.Service
	metrics *metrics

	member   *kafka.Member
	admin    *kgo.Client
	outputs  outputs
	routes   map[string]string           // the names of the classes' topics
	encoders map[string]registry.Encoder // by topic, where predictions have a schema

	// retrying means that the last session failed on its records, so connecting again proves nothing.
	retrying bool

	consuming    atomic.Bool
	failure      atomic.Pointer[error]     // what ended the last session, until it is overcome
	writingSince atomic.Pointer[time.Time] // nil between batches
}

// NewServer prepares a server for the service's models. A service has at most one.
func NewServer(service *serving.Service, config Config) (*Server, error) {
	config.Topics = config.Topics.on(config.Cluster)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if t := config.Topics; t.Images == t.Predictions || t.Images == t.Errors {
		return nil, fmt.Errorf("answers cannot go to %s, the topic that the images come from", t.Images)
	}
	if err := config.Records.Validate(); err != nil {
		return nil, err
	}
	metrics, err := newMetrics(service.Metrics().Registry)
	if err != nil {
		return nil, err
	}
	return &Server{
		config: config, service: service, metrics: metrics,
		outputs: outputs{config: config, topics: map[string]*output{}}, routes: map[string]string{},
		encoders: map[string]registry.Encoder{},
	}, nil
}

// Ready returns nil while the server is in touch with the cluster and its answers are being committed.
func (s *Server) Ready() error {
	select {
	case <-s.service.Loaded():
	default:
		return errors.New("there is no model yet")
	}
	if failure := s.failure.Load(); failure != nil && s.metrics.kafka.Up() {
		return *failure
	}
	if since := s.writingSince.Load(); since != nil && time.Since(*since) > stallTime {
		return errors.New("the cluster is not taking the answers")
	}
	if !s.metrics.kafka.Up() || !s.consuming.Load() {
		return kafka.ErrNotConnected
	}
	return nil
}

// Run creates any missing topics and serves until ctx ends; it then finishes the batch in hand and
// returns nil. It fails if the cluster cannot be reached at the start (see [Await]), but rides out later outages.
func (s *Server) Run(ctx context.Context) (err error) {
	cluster := s.config.Cluster
	if s.admin, err = cluster.Connect(ctx); err != nil {
		return err
	}
	defer s.admin.Close()
	if s.member, err = kafka.NewMember(cluster.Prefix+cmp.Or(s.config.Group, ServeGroup), s.config.Instance); err != nil {
		return err
	}
	defer s.member.Close(ctx, s.admin)
	if err = s.openTopics(ctx, newTopicWatch(s.admin)); err == nil {
		err = kafka.Start(s.config.Start).Pin(ctx, s.admin, s.member.Group, s.config.Topics.Images)
	}
	if err != nil {
		return cmp.Or(s.member.Refusal(err), err)
	}
	defer s.metrics.kafka.Start(ctx, kafka.Monitored{
		Client: s.admin, Ping: cluster.Ping, Member: s.member, Topics: []string{s.config.Topics.Images}, Log: s.config.Log,
	})()

	select {
	case <-s.service.Loaded(): // Until then the images wait on their topic.
	case <-ctx.Done():
		return nil
	}

	announce := sync.OnceFunc(func() {
		s.config.Log.Info("serving", "brokers", cluster.String(), "topic", s.config.Topics.Images, "out", s.config.Topics.Predictions,
			"group", s.member.Group, "instance", s.member.Instance, "exactly_once", !s.config.AtLeastOnce)
	})
	denied := false
	return s.member.Retry(ctx, s.config.Log, func() error {
		if denied {
			s.tryNewestKeys(ctx)
		}
		err := s.serve(ctx, announce)
		denied = errors.Is(err, serving.ErrKeyDenied)
		if err != nil {
			s.failure.Store(&err)
		}
		return err
	})
}

// serve runs one session, until it fails or one of its topics is deleted.
func (s *Server) serve(ctx context.Context, announce func()) error {
	watch := newTopicWatch(s.admin)
	if err := s.openTopics(ctx, watch); err != nil {
		return errors.New(err.Error()) // No refusal is final here: the cluster's owner may be making the topic again.
	}
	if _, err := s.encoder(ctx, s.outputs.topics[s.config.Topics.Predictions]); err != nil {
		return err // Now, and not only when the first image comes.
	}
	return watch.during(ctx, func(ctx context.Context) error {
		session, err := s.openSession(ctx)
		if err != nil {
			return err
		}
		defer session.close()
		announce()
		s.consuming.Store(true)
		defer s.consuming.Store(false)
		if !s.retrying {
			s.failure.Store(nil)
		}
		err = s.consume(ctx, session)
		s.retrying = err != nil
		return err
	})
}

// openTopics creates whichever topics are missing, but leaves those of classes until they are needed.
func (s *Server) openTopics(ctx context.Context, watch *topicWatch) error {
	if err := watch.ensure(ctx, s.config.Cluster, s.config.Topics.Images, Images); err != nil {
		return err
	}
	s.outputs.begin(watch)
	for _, topic := range []string{s.config.Topics.Predictions, s.config.Topics.Errors} {
		if _, err := s.outputs.open(ctx, topic); err != nil {
			return err
		}
	}
	return nil
}

package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/setting"
)

// LearnInstance is a learner's default name in its group. It is the same everywhere, so that a second
// learner puts the first out, where two names would give each a part of the images.
const LearnInstance = "learner"

// IntakeConfig says where a learner's events come from. Its zero value is the defaults on a local broker.
type IntakeConfig struct {
	Cluster  Cluster
	Events   string // EventsTopic if empty
	Training string // if empty, TrainingTopic, after the name of Events and a dash unless that is EventsTopic
	Errors   string // the name of Events, then "-errors", if empty
	Group    string // LearnGroup if empty
	Instance string // LearnInstance if empty
	Start    Start  // for a new group
	Log      *slog.Logger
	Metrics  *prometheus.Registry // takes the intake's metrics, if set
}

func (c IntakeConfig) topics() map[string]Contents {
	return map[string]Contents{c.Events: Images, c.Training: TrainingData, c.Errors: Results}
}

// ensure creates one of the topics if it is missing. The learner can do without that of the errors.
func (c IntakeConfig) ensure(ctx context.Context, watch *topicWatch, topic string) error {
	err := watch.ensure(ctx, c.Cluster, topic, c.topics()[topic])
	switch {
	case topic == c.Errors && isTopicRefusal(err):
		c.Log.Warn("going on without a topic", "topic", topic, "reason", err)
		return nil
	case topic == c.Errors || err != nil:
		return err
	}
	return kafka.KeepAll(ctx, kadm.NewClient(watch.admin), topic) // A later learner reads it from its start.
}

// Sink is what an [Intake] feeds. Offsets are committed once its calls have returned, so what they
// take must be on disk by then. After an error or a crash it is given the same again.
type Sink interface {
	// Check says why an event cannot be taken. It is called from several goroutines at once.
	Check(Event) error
	// Command takes a command that has passed Check.
	Command(ctx context.Context, command string) error
	// Store takes images, and gives for each the reason why it never can be taken, or nil.
	Store(ctx context.Context, images []Arrival) (faults []error, err error)
	// SavePositions notes how far some partitions have been read, and Positions gives all that were noted.
	SavePositions(ctx context.Context, positions Positions) error
	Positions(ctx context.Context) (Positions, error)
}

// Arrival is a labelled image with the time of its event. The labels of one image lie in different
// partitions, so only their times say which is the correction.
type Arrival struct {
	Labelled
	Time time.Time
}

// Intake reads events, passes their training payloads on to the training topic, and gives the commands
// and that topic's images to a sink. It delivers at least once.
type Intake struct {
	config   IntakeConfig // with the prefix and the defaults applied
	sink     Sink
	member   *kafka.Member
	producer *kgo.Client

	metrics     *intakeMetrics
	stopMonitor func()
}

// OpenIntake reaches the cluster and creates any missing topics.
func OpenIntake(ctx context.Context, config IntakeConfig, sink Sink) (*Intake, error) {
	cluster, events := config.Cluster, cmp.Or(config.Events, EventsTopic)
	config.Events = cluster.Prefix + events
	config.Errors = cluster.Prefix + cmp.Or(config.Errors, events+"-errors")
	if config.Training == "" && events != EventsTopic { // Learners of different topics must not share images.
		config.Training = events + "-" + TrainingTopic
	}
	config.Training = cluster.Prefix + cmp.Or(config.Training, TrainingTopic)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	topics := config.topics()
	if len(topics) < 3 {
		return nil, errors.New("the events, the training data and the errors each need a topic of their own")
	}
	admin, err := cluster.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	in, limits := &Intake{config: config, sink: sink}, map[string]int32{}
	if in.member, err = kafka.NewMember(cluster.Prefix+cmp.Or(config.Group, LearnGroup), cmp.Or(config.Instance, LearnInstance)); err != nil {
		return nil, err
	}
	for topic, contents := range topics {
		if err = config.ensure(ctx, newTopicWatch(admin), topic); err == nil && contents != Results {
			err = kafka.Start(config.Start).Pin(ctx, admin, in.member.Group, topic)
		}
		if err != nil {
			return nil, cmp.Or(in.member.Refusal(err), err)
		}
		rules := describeTopic(ctx, admin, topic)
		limits[topic] = rules.batchBytes
		if contents == TrainingData && cluster.TrainingRetention <= 0 && cmp.Or(rules.retentionMs, unlimited) != unlimited {
			config.Log.Warn("the training data expires, so a new learner would miss the oldest; set retention.ms=-1 on the topic",
				"topic", topic, "retention_ms", rules.retentionMs)
		}
	}
	limitOf := func(topic string) int32 { return cmp.Or(limits[topic], defaultBatchBytes) }
	if in.producer, err = cluster.Connect(ctx, append(imageProducer(), kgo.ProducerBatchMaxBytesFn(limitOf))...); err != nil {
		return nil, err
	}
	if in.metrics, err = newIntakeMetrics(config); err != nil {
		in.producer.Close()
		return nil, err
	}
	in.stopMonitor = in.metrics.kafka.Start(ctx, kafka.Monitored{
		Client: in.producer, Ping: cluster.Ping, Member: in.member, Topics: []string{config.Events, config.Training}, Log: config.Log,
	})
	return in, nil
}

// Close leaves the group. Call it once Run has returned.
func (in *Intake) Close() {
	in.stopMonitor()
	in.member.Close(context.Background(), in.producer)
	in.producer.Close()
}

// Ready returns nil while the cluster answers.
func (in *Intake) Ready() error {
	if !in.metrics.kafka.Up() {
		return kafka.ErrNotConnected
	}
	return nil
}

// Publish puts an event on the topic. The events of one image share a partition.
func (in *Intake) Publish(ctx context.Context, event Event) error {
	return in.produce(ctx, &kgo.Record{Topic: in.config.Events, Key: contentKey(event.Image), Value: event.JSON()}).FirstErr()
}

// produce does not outwait ctx, as the client would for records that are in flight.
func (in *Intake) produce(ctx context.Context, records ...*kgo.Record) kgo.ProduceResults {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	done := make(chan kgo.ProduceResults, 1)
	go func() { done <- in.producer.ProduceSync(ctx, records...) }()
	select {
	case results := <-done:
		return results
	case <-ctx.Done():
		return kgo.ProduceResults{{Err: fmt.Errorf("writing to Kafka: %w", ctx.Err())}}
	}
}

// Run feeds the sink until ctx ends, and rides out outages.
func (in *Intake) Run(ctx context.Context) error {
	in.config.Log.Info("reading", "brokers", in.config.Cluster.String(),
		"topic", in.config.Events, "training", in.config.Training, "group", in.member.Group)
	watch := newTopicWatch(in.producer)
	err := in.member.Retry(ctx, in.config.Log, func() error {
		for topic := range in.config.topics() {
			if err := in.config.ensure(ctx, watch, topic); err != nil {
				return errors.New(err.Error()) // No refusal is final here: the cluster's owner may be making the topic again.
			}
		}
		return watch.during(ctx, in.consume)
	})
	if in.member.Replaced {
		return setting.Errorf("another learner has joined group %s; give each folder its own %s", in.member.Group, setting.Name("group"))
	}
	return err
}

package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
)

// LearnInstance is a learner's default name in its group. It is the same everywhere, so that a second
// learner puts the first out, where two names would give each a part of the images.
const LearnInstance = "learner"

const (
	intakeBatch = 4096
	// sameMoment is how far apart two events of one image may be stamped, and still count in the order read.
	sameMoment = 10 * time.Millisecond
)

// IntakeConfig says where a learner's events come from. Its zero value is the defaults on a local broker.
type IntakeConfig struct {
	Cluster  Cluster
	Events   string // EventsTopic if empty
	Training string // TrainingTopic if empty
	Errors   string // the name of Events, then "-errors", if empty
	Group    string // LearnGroup if empty
	Instance string // LearnInstance if empty
	Start    Start  // for a new group
	Log      *slog.Logger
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
	member   *Member
	producer *kgo.Client
}

// OpenIntake reaches the cluster and creates any missing topics.
func OpenIntake(ctx context.Context, config IntakeConfig, sink Sink) (*Intake, error) {
	cluster, events := config.Cluster, cmp.Or(config.Events, EventsTopic)
	config.Events, config.Errors = cluster.Prefix+events, cluster.Prefix+cmp.Or(config.Errors, events+"-errors")
	config.Training, config.Log = cluster.Prefix+cmp.Or(config.Training, TrainingTopic), cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	topics := map[string]Contents{config.Events: Images, config.Training: Images, config.Errors: Results}
	if len(topics) < 3 {
		return nil, errors.New("the events, the training data and the errors each need a topic of their own")
	}
	admin, err := cluster.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer admin.Close()
	in, limits := &Intake{config: config, sink: sink}, map[string]int32{}
	if in.member, err = cluster.Member(cmp.Or(config.Group, LearnGroup), cmp.Or(config.Instance, LearnInstance)); err != nil {
		return nil, err
	}
	for topic, contents := range topics {
		if err = cluster.EnsureTopic(ctx, admin, topic, contents); err == nil && contents == Images {
			err = config.Start.Pin(ctx, admin, in.member.Group, topic)
		}
		if err != nil {
			return nil, cmp.Or(in.member.refusal(err), err)
		}
		limits[topic] = batchLimit(ctx, admin, topic)
	}
	in.producer, err = cluster.Connect(ctx, append(imageProducer(), kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
		return cmp.Or(limits[topic], defaultBatchBytes)
	}))...)
	return in, err
}

// Close leaves the group. Call it once Run has returned.
func (in *Intake) Close() {
	in.member.Close(context.Background(), in.producer)
	in.producer.Close()
}

// Ready returns nil if the cluster answers.
func (in *Intake) Ready() error { return in.config.Cluster.ping(context.Background(), in.producer) }

// Publish puts an event on the topic. The events of one image share a partition.
func (in *Intake) Publish(ctx context.Context, event Event) error {
	return in.produce(ctx, &kgo.Record{Topic: in.config.Events, Key: fmt.Appendf(nil, "%016x", xxhash.Sum64(event.Image)), Value: event.JSON()}).FirstErr()
}

// produce does not outwait ctx, as the client would for records that are in flight.
func (in *Intake) produce(ctx context.Context, records ...*kgo.Record) kgo.ProduceResults {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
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
	in.config.Log.Info("reading", "topic", in.config.Events, "training", in.config.Training, "group", in.member.Group)
	err := in.member.Retry(ctx, in.config.Log, func() error { return in.consume(ctx) })
	if in.member.replaced {
		return fmt.Errorf("another learner has joined group %s; give each folder its own --group", in.member.Group)
	}
	return err
}

func (in *Intake) consume(ctx context.Context) error {
	// Without the markers that end transactions, the commits would stop short of a partition's end.
	options := append(in.member.Options(in.config.Events, in.config.Training), kgo.KeepControlRecords(), kgo.BlockRebalanceOnPoll(), kgo.WithContext(ctx))
	client, err := kgo.NewClient(in.config.Cluster.options(options...)...)
	if err != nil {
		return permanent{err}
	}
	defer client.CloseAllowingRebalance()
	for ctx.Err() == nil {
		fetches := client.PollRecords(ctx, intakeBatch)
		if err := checkFetches(fetches, in.config.Log); err != nil {
			return err
		}
		records := map[string][]*kgo.Record{}
		for record := range fetches.RecordsAll() {
			if record.Value != nil && !record.Attrs.IsControl() {
				records[record.Topic] = append(records[record.Topic], record)
			}
		}
		var steps errgroup.Group
		steps.Go(func() error { return in.relay(ctx, records[in.config.Events]) })
		steps.Go(func() error { return in.store(ctx, records[in.config.Training]) })
		if err := steps.Wait(); err != nil {
			return err
		}
		if err := client.CommitUncommittedOffsets(ctx); err != nil {
			return err
		}
		client.AllowRebalance()
	}
	return nil
}

// relay acts on records of the events topic.
func (in *Intake) relay(ctx context.Context, records []*kgo.Record) error {
	events, faults := in.readEvents(records)
	var payloads []*kgo.Record
	sources, latest := map[*kgo.Record]int{}, map[uint64]time.Time{}
	for i, event := range events {
		switch {
		case faults[i] != nil:
		case event.Command != "":
			if err := in.sink.Command(ctx, event.Command); err != nil {
				return err
			}
		default:
			at, image := records[i].Timestamp, xxhash.Sum64(event.Image)
			if before := latest[image]; !at.After(before) && before.Sub(at) < sameMoment {
				at = before.Add(time.Millisecond) // Kafka's times are too coarse to order a quick correction.
			}
			value, _ := json.Marshal(event.Labelled) // Strings and bytes always encode.
			payload := &kgo.Record{Topic: in.config.Training, Key: []byte(event.Label), Value: value, Timestamp: at}
			payloads, sources[payload], latest[image] = append(payloads, payload), i, at
		}
	}
	for _, result := range in.produce(ctx, payloads...) {
		if errors.Is(result.Err, kerr.MessageTooLarge) {
			faults[sources[result.Record]] = fmt.Errorf("the image does not fit topic %s; raise its %s", in.config.Training, maxMessageBytes)
		} else if result.Err != nil {
			return result.Err
		}
	}
	return in.refuse(ctx, records, faults)
}

func (in *Intake) readEvents(records []*kgo.Record) (events []Event, faults []error) {
	events, faults = make([]Event, len(records)), make([]error, len(records))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, record := range records {
		readers.Go(func() error {
			if events[i], faults[i] = ParseEvent(record.Value); faults[i] == nil {
				faults[i] = in.sink.Check(events[i])
			}
			return nil
		})
	}
	_ = readers.Wait()
	return events, faults
}

// store acts on records of the training topic, which other programs may write too.
func (in *Intake) store(ctx context.Context, records []*kgo.Record) error {
	var arrivals []Arrival
	var sources []int
	faults := make([]error, len(records))
	for i, record := range records {
		var image Labelled
		if image, faults[i] = parseLabelled(record.Value); faults[i] == nil {
			arrivals, sources = append(arrivals, Arrival{image, record.Timestamp}), append(sources, i)
		}
	}
	refused, err := in.sink.Store(ctx, arrivals)
	if err != nil {
		return err
	}
	for i, fault := range refused {
		faults[sources[i]] = fault
	}
	return in.refuse(ctx, records, faults)
}

// refuse writes the faults that are not nil to the errors topic.
func (in *Intake) refuse(ctx context.Context, records []*kgo.Record, faults []error) error {
	var refusals []*kgo.Record
	for i, record := range records {
		if faults[i] == nil {
			continue
		}
		key := record.Key[:min(len(record.Key), limit.IDBytes)]
		answer := serving.Answer{ID: cmp.Or(string(key), placeOf(record)), Error: fmt.Sprintf("%.1000s", faults[i]), Source: sourceOf(record)}
		if refusals = append(refusals, &kgo.Record{Topic: in.config.Errors, Key: key, Value: answer.AppendJSON(nil)}); len(refusals) == 1 {
			in.config.Log.Warn("refused an event", "id", answer.ID, "reason", answer.Error, "see", in.config.Errors)
		}
	}
	return in.produce(ctx, refusals...).FirstErr()
}

// CatchUp returns once the sink has every image that was sent before the call.
func (in *Intake) CatchUp(ctx context.Context) error {
	admin := kadm.NewClient(in.producer)
	for _, topic := range []string{in.config.Events, in.config.Training} {
		ends, err := admin.ListCommittedOffsets(ctx, topic)
		for err = cmp.Or(err, ends.Error()); err == nil; err = ctx.Err() {
			if in.reached(ctx, admin, topic, ends) {
				break
			}
			pause(ctx, 100*time.Millisecond)
		}
		if err != nil {
			return fmt.Errorf("finding the end of %s: %w", topic, err)
		}
	}
	return nil
}

func (in *Intake) reached(ctx context.Context, admin *kadm.Client, topic string, ends kadm.ListedOffsets) bool {
	starts, _ := admin.ListStartOffsets(ctx, topic) // What the cluster cannot say yet counts as zero.
	commits, _ := admin.FetchOffsetsForTopics(ctx, in.member.Group, topic)
	for partition, end := range ends[topic] {
		if max(starts[topic][partition].Offset, commits[topic][partition].At) < end.Offset {
			return false
		}
	}
	return true
}

package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
)

// ModelHeader is the record header that picks a model.
const ModelHeader = "model"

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
)

// consume answers one batch after another. It never polls ahead of a commit, which covers
// everything polled; the client fetches the next batch meanwhile.
func (s *Server) consume(ctx context.Context, session *session) error {
	finishing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { pause(finishing, stopTimeout); abandon() })()

	var b batch
	for size := minBatch; ; {
		fetches := poll(ctx, session.client, size)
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
	fetches := client.PollRecords(ctx, size)
	if room := size - fetches.NumRecords(); waiting && room > 0 {
		ctx, cancel := context.WithTimeout(ctx, topUpWait)
		defer cancel()
		fetches = append(fetches, client.PollRecords(ctx, room)...)
	}
	return fetches
}

func checkFetches(fetches kgo.Fetches, log *slog.Logger) error {
	for _, failure := range fetches.Errors() {
		if _, lost := errors.AsType[*kgo.ErrDataLoss](failure.Err); lost {
			log.Warn("the cluster lost records", "error", failure.Err) // The client has found its place again.
		} else if !isAny(failure.Err, context.Canceled, context.DeadlineExceeded) {
			return fmt.Errorf("reading %s: %w", cmp.Or(failure.Topic, "from Kafka"), failure.Err)
		}
	}
	return nil
}

// batch holds the buffers that one batch leaves to the next.
type batch struct {
	images   []*kgo.Record
	requests []serving.Request
	records  []kgo.Record
	text     []byte // the values of the records, end to end
}

func (s *Server) answer(ctx context.Context, session *session, fetches kgo.Fetches, b *batch) error {
	defer b.reset()
	for image := range fetches.RecordsAll() {
		if image.Value != nil { // A tombstone asks nothing.
			b.images, b.requests = append(b.images, image), append(b.requests, s.readRequest(image))
		}
	}
	answers, err := s.service.Answer(ctx, b.requests)
	if err != nil {
		return err
	}
	for i := range answers {
		if err := s.addRecords(ctx, b, &answers[i]); err != nil {
			return err
		}
	}
	records := make([]*kgo.Record, len(b.records))
	for i := range records {
		records[i] = &b.records[i]
	}

	before := session.client.CommittedOffsets()[s.config.Topics.Images]
	delivering, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if committed, err := session.deliver(delivering, records); !committed {
		s.metrics.retried.Inc()
		return err
	}
	s.service.Metrics().Delivered("kafka", answers, func(request int) time.Time { return b.images[request].Timestamp })
	s.metrics.committed(fetches, before, s.config.Log)
	return nil
}

// reset lets go of the images, which pin whole fetches in memory.
func (b *batch) reset() {
	clear(b.images)
	clear(b.requests)
	clear(b.records)
	*b = batch{b.images[:0], b.requests[:0], b.records[:0], b.text[:0]}
}

// readRequest takes a record's key and headers off if they are too large to repeat, since an answer
// that cannot be written would stop the partition for ever.
func (s *Server) readRequest(image *kgo.Record) serving.Request {
	echoed, model := len(image.Key), ""
	for _, header := range image.Headers {
		echoed += len(header.Key) + len(header.Value) + 8 // with their lengths
		if header.Key == ModelHeader {
			model = string(header.Value)
		}
	}
	request := serving.ParseRequest(image.Value, string(image.Key), model)
	if request.ID == "" {
		request.ID = placeOf(image)
	}
	if room := min(limit.EchoedBytes, int(s.answerBytes)/2); echoed > room {
		request.Err = fmt.Errorf("the key and headers hold %d bytes, and an answer can repeat only %d", echoed, room)
		if image.Headers = nil; len(image.Key) > limit.IDBytes {
			image.Key = nil
		}
	}
	return request
}

func sourceOf(record *kgo.Record) serving.Source {
	return serving.Source{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset}
}

// placeOf stands in for the id of a record that has none.
func placeOf(record *kgo.Record) string {
	return fmt.Sprintf("%s/%d/%d", record.Topic, record.Partition, record.Offset)
}

// addRecords adds an answer's record to the batch, and its copy for the class's topic.
func (s *Server) addRecords(ctx context.Context, b *batch, answer *serving.Answer) (err error) {
	image := b.images[answer.Request]
	answer.Source = sourceOf(image)
	start := len(b.text)
	b.text = answer.AppendJSON(b.text)
	record := kgo.Record{
		Topic:     s.config.Topics.Predictions,
		Partition: image.Partition,
		Key:       image.Key,
		Value:     slices.Clip(b.text[start:]),
		Headers:   image.Headers,
		Timestamp: answer.Time,
	}
	if answer.Error != "" {
		record.Topic = s.config.Topics.Errors
	}
	b.records = append(b.records, record)
	if s.config.Route && answer.Error == "" {
		record.Key = []byte(answer.Label)
		record.Topic, err = s.route(ctx, answer)
		b.records = append(b.records, record)
	}
	return err
}

// route returns the topic of an answer's class. Topics are made when first needed, and with the one
// partition that a single key can use: a model may have a thousand classes.
func (s *Server) route(ctx context.Context, answer *serving.Answer) (string, error) {
	class := routeKey{answer.Label, answer.Abstained}
	if topic, known := s.routes[class]; known {
		return topic, nil
	}
	topic := RouteTopic(s.config.Topics.Predictions, answer.Label)
	if answer.Abstained {
		topic = AbstainedTopic(s.config.Topics.Predictions)
	}
	cluster := s.config.Cluster
	cluster.Partitions = 1
	if err := cluster.EnsureTopic(ctx, s.admin, topic, Results); err != nil {
		return "", err
	}
	s.routes[class] = topic
	return topic, nil
}

// routeKey tells an abstention from a class that is called "unknown".
type routeKey struct {
	label     string
	abstained bool
}

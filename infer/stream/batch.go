package stream

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

// unroutedHeader marks an error that is no verdict on its image: the prediction was written, but its
// copy was not. The value is the class's topic.
const unroutedHeader = "cnn-unrouted"

// partSize is how many requests of a large batch are classified while the answers to those before are written.
// With a small model, writing only at the end would leave all cores but one idle for much of the time.
const partSize = 2048

// batch holds the buffers that one batch leaves to the next.
type batch struct {
	images    []*kgo.Record
	requests  []serving.Request
	answers   []serving.Answer // those written so far
	unwritten []serving.Answer // errors that the errors topic cannot take
	records   []kgo.Record     // of the part in hand
	text      []byte           // their values, end to end
}

// answer classifies what was polled, writes the answers and commits.
func (s *Server) answer(ctx context.Context, session *session, fetches kgo.Fetches, b *batch) error {
	defer b.reset()
	for image := range fetches.RecordsAll() {
		if image.Value != nil { // A tombstone asks nothing.
			request, err := s.config.Records.read(ctx, image)
			if err != nil {
				return err
			}
			b.images, b.requests = append(b.images, image), append(b.requests, request)
		}
	}
	for answers, err := range s.classify(ctx, b.requests) {
		if err == nil {
			err = s.write(ctx, session, b, answers)
		}
		if err != nil {
			return err
		}
	}
	before, committed := session.client.CommittedOffsets()[s.config.Topics.Images], false
	err := s.timed(ctx, session, func(ctx context.Context) (err error) {
		committed, err = session.commit(ctx)
		return err
	})
	if !committed {
		s.metrics.retried.Inc()
		return err
	}
	s.outputs.separately = false
	for _, answer := range b.unwritten {
		s.metrics.unwritten.Inc()
		s.config.Log.Error("the errors topic cannot take an error", "id", answer.ID, "source", answer.Source, "error", answer.Error)
	}
	s.service.Metrics().Delivered("kafka", b.answers, func(request int) time.Time { return b.images[request].Timestamp })
	s.metrics.committed(fetches, before, s.config.Log)
	return nil
}

// classify yields the answers part by part, and works on the next part while the loop's body runs.
func (s *Server) classify(ctx context.Context, requests []serving.Request) iter.Seq2[[]serving.Answer, error] {
	return func(yield func([]serving.Answer, error) bool) {
		if slices.ContainsFunc(requests, hasKey) {
			yield(newFetcher(s.config.Records.ImagesFrom, limit.FetchedBytes()).answer(ctx, s.service, requests))
			return
		}
		ctx, cancel := context.WithCancel(ctx)
		var ahead sync.WaitGroup
		defer ahead.Wait()
		defer cancel()
		var next []serving.Answer
		var failure error
		answerFrom := func(first int) {
			next, failure = s.service.Answer(ctx, requests[first:min(first+partSize, len(requests))])
			for i := range next {
				next[i].Request += first
			}
		}
		answerFrom(0)
		for first := partSize; ; first += partSize {
			answers, err := next, failure
			more := err == nil && first < len(requests)
			if more {
				ahead.Go(func() { answerFrom(first) })
			}
			if !yield(answers, err) || !more {
				return
			}
			ahead.Wait()
		}
	}
}

// write produces the records for one part's answers.
func (s *Server) write(ctx context.Context, session *session, b *batch, answers []serving.Answer) error {
	clear(b.records)
	b.records, b.text = b.records[:0], b.text[:0]
	for i := range answers {
		if err := s.addRecords(ctx, b, &answers[i]); err != nil {
			return err
		}
	}
	b.answers = append(b.answers, answers...)
	records := make([]*kgo.Record, len(b.records))
	for i := range records {
		records[i] = &b.records[i]
	}
	err := s.timed(ctx, session, func(ctx context.Context) error { return session.write(ctx, records, s.outputs.separately) })
	if err != nil {
		s.metrics.retried.Inc()
	}
	return s.outputs.adapt(ctx, err)
}

// timed runs a step of writing, which ends the session if it takes too long. [Server.Ready] sees it stall.
func (s *Server) timed(ctx context.Context, session *session, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, session.cancel)() // Not every request heeds ctx.
	s.writingSince.Store(new(time.Now()))
	defer s.writingSince.Store(nil)
	return step(ctx)
}

// reset lets go of the images, which pin whole fetches in memory.
func (b *batch) reset() {
	clear(b.images)
	clear(b.requests)
	clear(b.answers)
	clear(b.records)
	*b = batch{images: b.images[:0], requests: b.requests[:0], answers: b.answers[:0], records: b.records[:0], text: b.text[:0]}
}

func sourceOf(record *kgo.Record) serving.Source {
	return serving.Source{Topic: record.Topic, Partition: record.Partition, Offset: record.Offset}
}

// placeOf stands in for the id of a record that has none.
func placeOf(record *kgo.Record) string {
	return fmt.Sprintf("%s/%d/%d", record.Topic, record.Partition, record.Offset)
}

// addRecords adds an answer's record to the batch, and its copy for each class's topic. What a topic
// would refuse becomes an error instead, since it would fail the whole batch each time that it came.
func (s *Server) addRecords(ctx context.Context, b *batch, answer *serving.Answer) error {
	image := b.images[answer.Request]
	answer.Source = sourceOf(image)
	record := kgo.Record{Partition: image.Partition, Key: image.Key, Headers: image.Headers, Timestamp: answer.Time}
	if answer.Error != "" {
		return s.addError(ctx, b, record, *answer)
	}
	predictions, err := s.outputs.open(ctx, s.config.Topics.Predictions)
	if err != nil {
		return err
	}
	encode, err := s.encoder(ctx, predictions)
	if err != nil {
		return err
	}
	if refusal := b.add(predictions, record, answer, encode); refusal != nil {
		answer.Error = refusal.Error()
		return s.addError(ctx, b, record, *answer)
	}
	if !s.config.Route {
		return nil
	}
	for label := range answer.Verdicts() {
		if err := s.addCopy(ctx, b, record, answer, label); err != nil {
			return err
		}
	}
	return nil
}

// addCopy adds a prediction's record again, for the topic of one label.
func (s *Server) addCopy(ctx context.Context, b *batch, record kgo.Record, answer *serving.Answer, label string) error {
	class, err := s.outputs.open(ctx, s.route(answer, label))
	if err != nil {
		return err
	}
	encode, err := s.encoder(ctx, class)
	if err != nil {
		return err
	}
	routed := record
	routed.Key = []byte(label)
	if refusal := b.add(class, routed, answer, encode); refusal != nil {
		record.Headers = []kgo.RecordHeader{{Key: unroutedHeader, Value: []byte(class.name)}}
		reason := "the prediction was not copied to its class's topic: " + refusal.Error()
		return s.addError(ctx, b, record, serving.Answer{ID: answer.ID, Source: answer.Source, Error: reason})
	}
	return nil
}

// addError adds a record for the errors topic, cut down to the essentials if it is too large.
func (s *Server) addError(ctx context.Context, b *batch, record kgo.Record, answer serving.Answer) error {
	topic, err := s.outputs.open(ctx, s.config.Topics.Errors)
	if err != nil {
		return err
	}
	if b.add(topic, record, &answer, plainJSON) == nil {
		return nil
	}
	short := serving.Answer{ID: fmt.Sprintf("%.60s", answer.ID), Source: answer.Source, Error: fmt.Sprintf("%.160s", answer.Error)}
	if record.Key = nil; !isUnrouted(&record) {
		record.Headers = nil
	}
	if b.add(topic, record, &short, plainJSON) != nil {
		b.unwritten = append(b.unwritten, answer)
	}
	return nil
}

func isUnrouted(record *kgo.Record) bool {
	return len(record.Headers) == 1 && record.Headers[0].Key == unroutedHeader
}

// add returns the reason why the topic would refuse a record of the answer, or else adds it.
func (b *batch) add(topic *output, record kgo.Record, answer *serving.Answer, encode registry.Encoder) error {
	text, err := encode(b.text, answer)
	if err != nil {
		return fmt.Errorf("the prediction does not fit its schema: %w", err)
	}
	record.Value, b.text = slices.Clip(text[len(b.text):]), text
	refusal := topic.admit(&record, answer.ID)
	if refusal == nil {
		b.records = append(b.records, record)
	}
	return refusal
}

package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

// DefaultTimeout is how long Send waits with no sign of progress.
const DefaultTimeout = 30 * time.Second

// ErrNoAnswer means that Send gave up waiting. The images stay on the topic.
var ErrNoAnswer = errors.New("no answer")

// SendConfig says where images go. Its zero value is the default topics on a local broker.
type SendConfig struct {
	Cluster Cluster
	Topics  Topics
	Headers []kgo.RecordHeader // for every image; servers pass them on
	Wait    bool               // wait for the answers
	Timeout time.Duration      // for the broker to take an image, or for the next answer; DefaultTimeout if zero

	Registry *registry.Client // reads answers in Avro and Protobuf
}

// Send puts each request's image on the topic, with its ID as the key, and returns how many the broker
// took. It calls report, one call at a time and in the requests' order, with an error for each that
// could not be sent and, under Wait, with the answers to the rest. An error from report stops it.
func Send(
	ctx context.Context, config SendConfig, requests iter.Seq[serving.Request], report func(serving.Answer) error,
) (sent int, err error) {
	config.Topics, config.Timeout = config.Topics.on(config.Cluster), cmp.Or(config.Timeout, DefaultTimeout)
	ctx, stop := context.WithCancelCause(ctx)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer stop(nil)

	s := &sender{SendConfig: config, tickets: make(chan *ticket, 1<<16)}
	if err := s.connect(ctx); err != nil {
		return 0, err
	}
	defer s.producer.Close()
	if config.Wait {
		if s.inbox, err = openInbox(ctx, config, s.producer); err != nil {
			return 0, err
		}
		workers.Go(func() { stop(s.inbox.collect(ctx)) })
	}
	go s.produce(ctx, requests) // Not waited for: a camera may be slow to yield.

	for {
		select {
		case <-ctx.Done():
			return s.sent, context.Cause(ctx)
		case t, more := <-s.tickets:
			if !more {
				return s.sent, context.Cause(ctx)
			}
			if err := s.settle(ctx, t, report); err != nil {
				return s.sent, err
			}
		}
	}
}

type sender struct {
	SendConfig
	producer    *kgo.Client
	recordBytes int32 // the topic's limit
	inbox       *inbox
	tickets     chan *ticket // in the requests' order
	sent        int
}

// ticket follows one request.
type ticket struct {
	id     string
	bytes  int
	stored chan struct{} // closed once source or err is set
	source serving.Source
	err    error
}

func (s *sender) connect(ctx context.Context) error {
	admin, err := s.Cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := s.Cluster.EnsureTopic(ctx, admin, s.Topics.Images, Images); err != nil {
		return err
	}
	s.recordBytes = batchLimit(ctx, admin, s.Topics.Images)
	s.producer, err = s.Cluster.Connect(ctx, append(imageProducer(), kgo.ProducerBatchMaxBytes(s.recordBytes))...)
	return err
}

func imageProducer() []kgo.Opt {
	return []kgo.Opt{
		// Image files are compressed already. The list is empty, not NoCompression, because franz-go
		// writes to it in every client that is made from these options, and some are made at once.
		kgo.ProducerBatchCompression(),
		kgo.MaxBufferedBytes(limit.RecordBytes),
		kgo.ProducerLinger(0),
	}
}

func (s *sender) produce(ctx context.Context, requests iter.Seq[serving.Request]) {
	defer close(s.tickets)
	for request := range requests {
		t := &ticket{id: request.ID, bytes: len(request.Image), stored: make(chan struct{}), err: request.Err}
		select {
		case s.tickets <- t:
		case <-ctx.Done():
			return
		}
		if t.err == nil && t.bytes == 0 {
			t.err = errors.New("the file is empty") // It could pass for a tombstone, and get no answer.
		}
		if t.err != nil {
			close(t.stored)
			continue
		}
		record := &kgo.Record{Topic: s.Topics.Images, Key: []byte(request.ID), Value: request.Image, Headers: s.Headers}
		if request.Model != "" {
			record.Headers = append([]kgo.RecordHeader{{Key: modelHeader, Value: []byte(request.Model)}}, s.Headers...)
		}
		s.inbox.expect()
		s.producer.Produce(ctx, record, func(record *kgo.Record, err error) {
			t.source, t.err = sourceOf(record), err
			if err != nil && !errors.Is(err, kerr.MessageTooLarge) {
				t.err = kafka.Permanent{Err: fmt.Errorf("writing to %s: %w", record.Topic, err)}
			}
			s.inbox.stored(t.source, err == nil)
			close(t.stored)
		})
	}
}

// settle waits for one request's outcome and reports it.
func (s *sender) settle(ctx context.Context, t *ticket, report func(serving.Answer) error) error {
	select {
	case <-t.stored:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(s.Timeout):
		return cmp.Or(s.Cluster.Ping(ctx, s.producer), fmt.Errorf("the broker did not take %s within %s", t.id, s.Timeout))
	}
	if _, fatal := errors.AsType[kafka.Permanent](t.err); fatal {
		return t.err
	}
	if errors.Is(t.err, kerr.MessageTooLarge) {
		t.err = fmt.Errorf("its %d bytes do not fit topic %s, which takes %d at once; raise the topic's %s (cnn goes up to %d)",
			t.bytes, s.Topics.Images, s.recordBytes, kafka.MaxMessageBytes, limit.RecordBytes)
	}
	if t.err != nil {
		return report(serving.Answer{ID: t.id, Error: t.err.Error()})
	}
	s.sent++
	if !s.Wait {
		return nil
	}
	answers, err := s.inbox.await(ctx, t.source, s.Timeout)
	if unread := s.inbox.unread.Load(); errors.Is(err, ErrNoAnswer) && unread != nil {
		return fmt.Errorf("%w for %s within %s, unless it is one that cannot be read: %w", err, t.id, s.Timeout, *unread)
	}
	if errors.Is(err, ErrNoAnswer) {
		return fmt.Errorf("%w for %s within %s; is cnn serve reading topic %s and writing to %s?",
			err, t.id, s.Timeout, s.Topics.Images, s.Topics.Predictions)
	}
	for _, answer := range answers {
		if err := report(answer); err != nil {
			return err
		}
	}
	return err
}

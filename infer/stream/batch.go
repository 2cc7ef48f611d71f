package stream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
)

// ModelHeader is the record header that picks a model.
const ModelHeader = "model"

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
			b.images = append(b.images, image)
			b.requests = append(b.requests, s.readRequest(image))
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
		image.Headers = nil
		if len(image.Key) > limit.IDBytes {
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

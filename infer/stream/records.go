package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// modelHeader is the record header that picks a model.
const modelHeader = "model"

// Records says how a server reads images and writes predictions. Its zero value reads what
// [serving.ParseRequest] does, opens nothing, and writes plain JSON.
type Records struct {
	ImageField, KeyField string           // as in [serving.Parser]
	ImagesFrom           ImageStore       // lets a record name its image by key
	Registry             *registry.Client // lets a record be Avro or Protobuf
	OutSchema            registry.Format  // of the predictions; it needs Registry
}

// Validate reports the first setting that is wrong.
func (r Records) Validate() error {
	switch {
	case r.KeyField != "" && r.ImagesFrom == nil:
		return setting.Errorf("%s needs %s", setting.Name("key-field"), setting.Name("images-from"))
	case r.OutSchema == "":
		return nil
	case r.Registry == nil:
		return setting.Errorf("%s needs %s", setting.Name("out-schema"), setting.Name("schema-registry"))
	}
	return r.OutSchema.Validate()
}

// read takes off a record the key and headers that its answer cannot repeat. The error is the registry's.
func (r Records) read(ctx context.Context, image *kgo.Record) (request serving.Request, _ error) {
	id, model := string(image.Key), ""
	for _, header := range image.Headers {
		if header.Key == modelHeader {
			model = string(header.Value)
		}
	}
	parser := serving.Parser{ImageField: r.ImageField, KeyField: r.KeyField, Keys: r.ImagesFrom != nil}
	switch message, err := r.Registry.Decode(ctx, image); {
	case message != nil:
		request = parser.Read(*message, id, model)
	case err == nil:
		request = parser.Parse(image.Value, id, model)
	case isRecordsFault(err):
		request = serving.Request{ID: id[:min(len(id), limit.IDBytes)], Err: err}
	default:
		return request, err
	}
	if err := cmp.Or(unreadable(image), request.Err); err != nil {
		request.Err = errors.New(setting.WithFlags(err)) // Whoever reads the errors topic knows the command.
	}
	if request.ID == "" {
		request.ID = placeOf(image)
	}
	// Readers would decode the answer with the image's schema.
	image.Headers = slices.DeleteFunc(image.Headers, func(header kgo.RecordHeader) bool { return header.Key == registry.Header })
	if echoed := echoedBytes(image); echoed > limit.EchoedBytes {
		request.Err = fmt.Errorf("the key and headers hold %d bytes, and an answer can repeat only %d", echoed, limit.EchoedBytes)
		image.Headers = nil
		if len(image.Key) > limit.IDBytes {
			image.Key = nil
		}
	}
	return request, nil
}

// plainJSON is the encoder of errors, and of predictions with no schema.
func plainJSON(b []byte, answer *serving.Answer) ([]byte, error) { return answer.AppendJSON(b), nil }

// encoder gives the way to write predictions to a topic, and registers their schema for it on first use.
// A class's topic whose subject refuses the schema is done without, like one that refuses writes.
func (s *Server) encoder(ctx context.Context, topic *output) (registry.Encoder, error) {
	if s.config.Records.OutSchema == "" || topic.refusal != nil {
		return plainJSON, nil
	}
	if known := s.encoders[topic.name]; known != nil {
		return known, nil
	}
	encode, err := s.config.Records.Registry.Register(ctx, s.config.Records.OutSchema, topic.name)
	switch {
	case !errors.Is(err, registry.ErrRefused):
		s.encoders[topic.name] = encode
		return encode, err
	case topic.name == s.config.Topics.Predictions:
		return nil, kafka.Permanent{Err: setting.Errorf("%w; if it has another schema, choose another %s", err, setting.Name("out-topic"))}
	}
	topic.refusal, topic.retryAt = err, time.Now().Add(refusalTime)
	s.config.Log.Warn("going on without a topic", "topic", topic.name, "reason", err, "retry_in", refusalTime)
	return plainJSON, nil
}

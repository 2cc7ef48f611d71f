package registry

import (
	"bytes"
	"context"
	_ "embed" // for the schemas
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/setting"
)

// Format is a kind of schema.
type Format string

// The formats that predictions can be written in.
const (
	Avro     Format = "avro"
	Protobuf Format = "protobuf"
	JSON     Format = "json"
)

const predictionFile = "cnn/prediction.proto"

// multiLabelField tells an empty list of labels from none, which Protobuf cannot.
const multiLabelField = "multi_label"

// ErrRefused means that the registry does not have the predictions' schema, and will not take it.
var ErrRefused = errors.New("the predictions' schema was refused")

// ErrNeeded means that a record is a prediction in Avro or Protobuf, and that there is no registry to read it with.
var ErrNeeded = setting.Errorf("the predictions are in Avro or Protobuf; to read them, give %s", setting.Name("schema-registry"))

var (
	//go:embed prediction.avsc
	predictionAvro string
	//go:embed prediction.proto
	predictionProtobuf string
	//go:embed prediction.schema.json
	predictionJSON string
)

// Validate reports a format that is not one of the three.
func (f Format) Validate() error {
	if f != Avro && f != Protobuf && f != JSON {
		return setting.Invalid("out-schema", f, "it must be %s, %s or %s", Avro, Protobuf, JSON)
	}
	return nil
}

// Encoder appends a prediction, framed with its schema's id.
type Encoder func(b []byte, prediction *serving.Answer) ([]byte, error)

// Register gives the encoder for a topic's predictions, under the subject TOPIC-value. It registers
// their schema only if it is not there, so the right to read is enough once it is.
func (c *Client) Register(ctx context.Context, format Format, topic string) (Encoder, error) {
	schema, encode, err := predictionSchema(format)
	if err != nil {
		return nil, err
	}
	subject := topic + "-value"
	found, err := c.api.LookupSchema(ctx, subject, schema)
	if statusOf(err) == http.StatusNotFound {
		found.ID, err = c.api.RegisterSchema(ctx, subject, schema, -1, -1) // The registry picks the id and the version.
	}
	switch statusOf(err) {
	case http.StatusConflict, http.StatusUnprocessableEntity, http.StatusForbidden:
		return nil, fmt.Errorf("%w for the subject %s: %w", ErrRefused, subject, c.failure(err))
	}
	if err != nil {
		return nil, c.failure(err)
	}
	return func(b []byte, prediction *serving.Answer) ([]byte, error) {
		return encode(binary.BigEndian.AppendUint32(append(b, 0), uint32(found.ID)), prediction)
	}, nil
}

// predictionSchema gives a format's schema, and an encoder that adds no id. Each starts from the
// prediction's JSON, so that its fields are listed in one place in Go.
func predictionSchema(format Format) (sr.Schema, Encoder, error) {
	switch format {
	case Avro:
		schema, err := avro.Parse(predictionAvro)
		return sr.Schema{Type: sr.TypeAvro, Schema: predictionAvro}, avroEncoder(schema), err
	case Protobuf:
		file, err := link([]source{{predictionFile, predictionProtobuf}})
		if err != nil {
			return sr.Schema{}, nil, err
		}
		// Confluent's Python client cannot read a .proto file's text, which some registries would give it.
		described, err := proto.Marshal(protodesc.ToFileDescriptorProto(file))
		return sr.Schema{Type: sr.TypeProtobuf, Schema: base64.StdEncoding.EncodeToString(described)}, protobufEncoder(file.Messages().Get(0)), err
	}
	encode := func(b []byte, prediction *serving.Answer) ([]byte, error) { return prediction.AppendJSON(b), nil }
	return sr.Schema{Type: sr.TypeJSON, Schema: predictionJSON}, encode, format.Validate()
}

func avroEncoder(schema *avro.Schema) Encoder {
	return func(b []byte, prediction *serving.Answer) ([]byte, error) {
		var fields map[string]any
		text := json.NewDecoder(bytes.NewReader(prediction.AppendJSON(nil)))
		text.UseNumber()
		if err := text.Decode(&fields); err != nil {
			return b, err
		}
		return schema.AppendEncode(b, fields)
	}
}

func protobufEncoder(descriptor protoreflect.MessageDescriptor) Encoder {
	return func(b []byte, prediction *serving.Answer) ([]byte, error) {
		message := dynamicpb.NewMessage(descriptor)
		if err := protojson.Unmarshal(prediction.AppendJSON(nil), message); err != nil {
			return b, err
		}
		message.Set(descriptor.Fields().ByName(multiLabelField), protoreflect.ValueOfBool(prediction.Labels != nil))
		const firstMessage = 0 // its index in the file
		return proto.MarshalOptions{Deterministic: true}.MarshalAppend(append(b, firstMessage), message)
	}
}

// PredictionJSON gives the value that a prediction's record would have had with no schema.
func (c *Client) PredictionJSON(ctx context.Context, record *kgo.Record) ([]byte, error) {
	message, err := c.Decode(ctx, record)
	if message == nil {
		_, payload, _ := unframe(record)
		if c == nil && err != nil && isPrediction(payload) {
			err = infer.ImageError{Err: ErrNeeded}
		}
		return payload, err
	}
	if fields, _ := message.Value.(map[string]any); fields[multiLabelField] == true && fields["labels"] == nil {
		fields["labels"], fields["confidences"] = []any{}, []any{}
	}
	text, err := json.Marshal(message.Value)
	if err != nil {
		return nil, infer.ImageError{Err: err}
	}
	return text, nil
}

var ownDecoders = sync.OnceValue(func() []decoder {
	fromAvro, _ := avroDecoder([]source{{text: predictionAvro}}) // Tests show that both compile.
	fromProtobuf, _ := protobufDecoder([]source{{predictionFile, predictionProtobuf}})
	return []decoder{fromAvro, fromProtobuf}
})

// isPrediction tells a server's prediction from a stray record that only starts with a zero byte.
func isPrediction(payload []byte) bool {
	for _, decode := range ownDecoders() {
		message, err := decode(payload)
		fields, _ := message.Value.(map[string]any)
		if label, _ := fields["label"].(string); err == nil && label != "" && fields["top"] != nil {
			return true
		}
	}
	return false
}

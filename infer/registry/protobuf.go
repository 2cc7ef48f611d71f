package registry

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/cnn/cnn/infer/serving"
)

func protobufDecoder(sources []source) (decoder, error) {
	file, err := link(sources)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid Protobuf: %w", err)
	}
	known := protobufMessages{}
	known.addAll(file.Messages())
	return func(payload []byte) (serving.Message, error) {
		path, payload, err := new(sr.ConfluentHeader).DecodeIndex(payload, 100)
		if err != nil {
			return serving.Message{}, fmt.Errorf("its message indexes are damaged: %w", err)
		}
		var descriptor protoreflect.MessageDescriptor
		messages := file.Messages()
		for _, index := range path {
			if index < 0 || index >= messages.Len() {
				return serving.Message{}, fmt.Errorf("the schema has no message at the indexes %v", path)
			}
			descriptor = messages.Get(index)
			messages = descriptor.Messages()
		}
		count := counter{rest: payload}
		if count.protobuf(descriptor); count.err != nil {
			return serving.Message{}, count.err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := proto.Unmarshal(payload, message); err != nil {
			return serving.Message{}, err
		}
		return serving.Message{Value: plainMessage(message), BytesFields: known[descriptor.FullName()]}, nil
	}, nil
}

// link gives the last file, with its imports resolved. Serialisers register none of Google's and Confluent's
// own files. Only times and wrappers matter here, so a field of any other such type is passed over.
func link(sources []source) (file protoreflect.FileDescriptor, err error) {
	var files protoregistry.Files
	for _, builtIn := range []protoreflect.FileDescriptor{
		timestamppb.File_google_protobuf_timestamp_proto, wrapperspb.File_google_protobuf_wrappers_proto,
	} {
		_ = files.RegisterFile(builtIn) // They have no name in common.
	}
	for _, source := range sources {
		if _, err := files.FindFileByPath(source.name); err == nil {
			continue
		}
		described, err := describe(source)
		if err != nil {
			return nil, err
		}
		if file, err = (protodesc.FileOptions{AllowUnresolvable: true}).New(described, &files); err != nil {
			return nil, err
		}
		if err := files.RegisterFile(file); err != nil {
			return nil, err
		}
	}
	return file, nil
}

// describe reads a .proto file's text, or its descriptor in base64. Confluent's Python and .NET clients
// register the latter, and some registries give it back as it came.
func describe(source source) (*descriptorpb.FileDescriptorProto, error) {
	if serialized, err := base64.StdEncoding.DecodeString(source.text); err == nil {
		var described descriptorpb.FileDescriptorProto
		err := proto.Unmarshal(serialized, &described)
		described.Name = &source.name
		return &described, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(source.name, strings.NewReader(source.text), handler)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, handler)
	if err != nil {
		return nil, err
	}
	_, err = options.InterpretUnlinkedOptions(parsed)
	return parsed.FileDescriptorProto(), err
}

// protobufMessages holds each message's fields of bytes.
type protobufMessages map[protoreflect.FullName][]string

func (known protobufMessages) addAll(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		known.bytesFields(messages.Get(i))
		known.addAll(messages.Get(i).Messages())
	}
}

func (known protobufMessages) bytesFields(message protoreflect.MessageDescriptor) []string {
	if message.FullName() == "google.protobuf.BytesValue" {
		return []string{""}
	}
	paths, seen := known[message.FullName()]
	if seen {
		return paths
	}
	known[message.FullName()] = nil // for a message that holds its own kind
	for i := range message.Fields().Len() {
		switch field := message.Fields().Get(i); {
		case field.Cardinality() == protoreflect.Repeated:
		case field.Kind() == protoreflect.BytesKind:
			paths = within(paths, string(field.Name()), []string{""})
		case field.Message() != nil:
			paths = within(paths, string(field.Name()), known.bytesFields(field.Message()))
		}
	}
	known[message.FullName()] = paths
	return paths
}

// plainMessage gives a message the Go types that Avro decodes to. It leaves maps out.
func plainMessage(message protoreflect.Message) any {
	descriptor, fields := message.Descriptor(), map[string]any{}
	for i := range descriptor.Fields().Len() {
		switch field := descriptor.Fields().Get(i); {
		case field.IsMap(), !message.Has(field) && (field.HasPresence() || field.IsList()):
		default:
			fields[string(field.Name())] = plainValue(message.Get(field))
		}
	}
	switch {
	case descriptor.IsPlaceholder():
		return nil
	case descriptor.ParentFile() == wrapperspb.File_google_protobuf_wrappers_proto:
		return fields["value"]
	case descriptor.ParentFile() == timestamppb.File_google_protobuf_timestamp_proto:
		return time.Unix(fields["seconds"].(int64), int64(fields["nanos"].(int32))).UTC()
	}
	return fields
}

func plainValue(value protoreflect.Value) any {
	switch value := value.Interface().(type) {
	case protoreflect.Message:
		return plainMessage(value)
	case protoreflect.List:
		items := make([]any, value.Len())
		for i := range items {
			items[i] = plainValue(value.Get(i))
		}
		return items
	default:
		return value
	}
}

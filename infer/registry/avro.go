package registry

import (
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/cnn/cnn/infer/serving"
)

func avroDecoder(sources []source) (_ decoder, err error) {
	var named avro.SchemaCache
	var schema *avro.Schema
	for _, source := range sources {
		if schema, err = named.Parse(source.text, avro.WithLaxNames(nil)); err != nil {
			return nil, fmt.Errorf("the schema is not valid Avro: %w", err)
		}
	}
	root := schema.Root()
	if root.Type == "bytes" { // Confluent's serialisers write these with no length before them.
		return func(payload []byte) (serving.Message, error) { return serving.Message{Value: payload}, nil }, nil
	}
	bytesFields, definitions := avroRecords{}.bytesFields(root), definitionsIn(root)
	return func(payload []byte) (serving.Message, error) {
		count := counter{rest: payload}
		if count.avro(root, definitions); count.err != nil {
			return serving.Message{}, count.err
		}
		message := serving.Message{BytesFields: bytesFields}
		_, err := schema.Decode(payload, &message.Value, avro.AliasInput())
		return message, err
	}, nil
}

// avroRecords holds the fields of bytes of the records defined so far, by name without the namespace.
type avroRecords map[string][]string

func (known avroRecords) bytesFields(node *avro.SchemaNode) (paths []string) {
	switch {
	case node.Type == "bytes" && node.LogicalType == "":
		return []string{""}
	case node.Type == "record":
		for _, field := range node.Fields {
			paths = within(paths, field.Name, known.bytesFields(&field.Type))
		}
		known[lastName(node.Name)] = paths
	case len(node.Branches) > 0:
		for _, branch := range node.Branches {
			paths = append(paths, known.bytesFields(&branch)...)
		}
	default:
		return known[lastName(node.Type)]
	}
	return paths
}

func lastName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

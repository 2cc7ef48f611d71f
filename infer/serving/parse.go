package serving

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/setting"
)

// Parser reads requests in the forms that producers write. A field's name matches in any letter case,
// and one in a nested record is named with dots, as in "after.photo".
type Parser struct {
	ImageField string // if empty, "image", or else the only field that a schema gives the type bytes
	KeyField   string // "key" if empty
	Keys       bool   // accept a key in place of an image; the caller must then fetch it
}

// Message is a record that has been decoded with its schema.
type Message struct {
	Value       any      // a map[string]any for a record, with []byte for bytes; or the image alone
	BytesFields []string // those that the schema gives the type bytes, whether or not they are set
}

// ParseRequest is [Parser.Parse] with the default fields, and no keys.
func ParseRequest(body []byte, id, model string) Request { return Parser{}.Parse(body, id, model) }

// Parse reads a record's value or an HTTP body: an image file, the same in base64, or JSON that holds
// it. The JSON may be in Kafka Connect's envelope, and in Schema Registry's framing. Its own "id" and
// "model" override the arguments.
func (p Parser) Parse(body []byte, id, model string) Request {
	r := Request{ID: id, Model: model, Image: body}
	switch text := bytes.TrimLeft(bom.Decode(unframed(body)), " \t\r\n"); {
	case bytes.HasPrefix(text, []byte("{")), bytes.HasPrefix(text, []byte(`"`)):
		message, err := decodeJSON(text)
		if err == nil {
			return p.Read(message, id, model)
		}
		r.Err = fmt.Errorf(`the JSON is not {"id", "model", "image"} with the image file in base64: %w`, err)
	case startsAsBase64(text):
		r.Image, r.Err = decodeBase64(text)
	}
	return r.withinLimits()
}

// unframed takes Schema Registry's zero byte and 4-byte id off JSON, which needs no schema to be read.
func unframed(body []byte) []byte {
	if len(body) > 5 && body[0] == 0 && body[5] == '{' {
		return body[5:]
	}
	return body
}

// Read is [Parser.Parse] for a message that is decoded already.
func (p Parser) Read(message Message, id, model string) Request {
	r := Request{ID: cmp.Or(textOf(field(message.Value, "id")), id), Model: cmp.Or(textOf(field(message.Value, "model")), model)}
	r.Image, r.Key, r.Err = p.findImage(message)
	r.ID = cmp.Or(r.ID, r.Key)
	return r.withinLimits()
}

func (r Request) withinLimits() Request {
	if len(r.ID) > limit.IDBytes {
		r.ID, r.Key, r.Err = r.ID[:limit.IDBytes], "", fmt.Errorf("the id is longer than %d bytes", limit.IDBytes)
	}
	return r
}

// findImage gives a message's image, or else its key.
func (p Parser) findImage(message Message) (image []byte, key string, err error) {
	name, value := p.imageField(message), message.Value
	if _, isRecord := value.(map[string]any); isRecord {
		value = field(value, name)
	}
	if image, err = imageOf(value); err != nil {
		return nil, "", fmt.Errorf("the field %.100q holds no image file: %w", name, err)
	}
	switch key = textOf(field(message.Value, cmp.Or(p.KeyField, "key"))); {
	case len(image) > 0:
		return image, "", nil
	case key != "" && p.Keys:
		return nil, key, nil
	case key != "":
		err = setting.Errorf("the record has a key and no image; keys are read only from Kafka, and only with %s", setting.Name("images-from"))
	case len(message.BytesFields) > 1 && p.ImageField == "":
		err = setting.Errorf("the record has no image in %q, and several fields of bytes (%.300s); choose one with %s",
			name, strings.Join(message.BytesFields, ", "), setting.Name("image-field"))
	default:
		err = setting.Errorf("the record has no image in %.100q; on Kafka, %s names another field", name, setting.Name("image-field"))
	}
	return nil, "", err
}

// imageField goes by the schema and not by which fields are set, so that a thumbnail never stands in for a
// missing photo. Beside a key in a field that the user has named, bytes are more likely a checksum.
func (p Parser) imageField(message Message) string {
	if p.ImageField == "" && p.KeyField == "" && len(message.BytesFields) == 1 && field(message.Value, "image") == nil {
		return message.BytesFields[0]
	}
	return cmp.Or(p.ImageField, "image")
}

// field gives the value at a path in a record, or nil.
func field(record any, path string) any {
	if text, isJSON := record.(json.RawMessage); isJSON {
		record, _ = splitObject(text) // What is no object has no fields.
	}
	fields, _ := record.(map[string]any)
	if value, found := fields[path]; found {
		return value
	}
	if outer, inner, nested := strings.Cut(path, "."); nested {
		return field(field(fields, outer), inner)
	}
	match := path
	for name := range fields {
		if strings.EqualFold(name, path) && (match == path || name < match) { // The same one each time.
			match = name
		}
	}
	return fields[match]
}

// textOf reads an id, a model's name or a key. A number is a fine one.
func textOf(value any) (text string) {
	switch value := value.(type) {
	case nil:
	case json.RawMessage:
		if json.Unmarshal(value, &text) != nil {
			return string(value)
		}
	case []byte:
		return string(value)
	case [16]byte: // Avro's UUID
		return fmt.Sprintf("%x-%x-%x-%x-%x", value[:4], value[4:6], value[6:8], value[8:10], value[10:])
	default:
		return fmt.Sprint(value)
	}
	return text
}

// imageOf reads bytes, or text in base64.
func imageOf(value any) (image []byte, err error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case []byte:
		return value, nil
	case string:
		return decodeBase64([]byte(value))
	case json.RawMessage:
		if value[0] != '"' { // null, or a list of bytes
			err = json.Unmarshal(value, &image)
			return image, err
		}
		if bytes.IndexByte(value, '\\') < 0 { // It saves a copy of the image.
			return decodeBase64(value[1 : len(value)-1])
		}
		return imageOf(textOf(value))
	}
	return nil, errors.New("it is neither bytes nor text")
}

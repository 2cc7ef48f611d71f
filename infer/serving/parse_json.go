package serving

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/cnn/cnn/internal/limit"
)

// decodeJSON reads an object or a string, and takes it out of Kafka Connect's {"schema", "payload"}.
func decodeJSON(text []byte) (Message, error) {
	if text[0] == '"' {
		var image json.RawMessage
		err := json.Unmarshal(text, &image)
		return Message{Value: image}, err
	}
	fields, err := splitObject(text)
	schema, hasSchema := fields["schema"].(json.RawMessage)
	payload, hasPayload := fields["payload"].(json.RawMessage)
	if !hasSchema || !hasPayload || len(fields) != 2 {
		return Message{Value: fields}, err
	}
	var described connectSchema
	if len(schema) <= limit.ConnectSchemaBytes {
		_ = json.Unmarshal(schema, &described) // It only helps to find the image.
	}
	message := Message{Value: payload, BytesFields: described.bytesFields()}
	if payload[0] == '{' {
		message.Value, err = splitObject(payload)
	}
	return message, err
}

// splitObject leaves each field's value as JSON, so that those which nobody asks for cost little memory.
func splitObject(text []byte) (map[string]any, error) {
	if hasTooManyFields(text) {
		return nil, fmt.Errorf("an object has more than the limit of %d fields", limit.RecordValues)
	}
	var raw map[string]json.RawMessage
	err := json.Unmarshal(text, &raw)
	fields := make(map[string]any, len(raw))
	for name, value := range raw {
		fields[name] = value
	}
	return fields, err
}

// hasTooManyFields counts an object's own fields, each of which would take many times its size in a map.
func hasTooManyFields(text []byte) bool {
	if bytes.Count(text, []byte(":")) <= limit.RecordValues { // This is quick, and base64 has none.
		return false
	}
	var value json.RawMessage
	tokens := json.NewDecoder(bytes.NewReader(text))
	_, _ = tokens.Token() // the brace
	for range limit.RecordValues + 1 {
		if name, _ := tokens.Token(); name == json.Delim('}') || tokens.Decode(&value) != nil {
			return false
		}
	}
	return true
}

type connectSchema struct {
	Type, Field string
	Name        string // of a logical type, such as a decimal, or of a struct
	Fields      []connectSchema
}

func (s connectSchema) bytesFields() (paths []string) {
	for _, f := range s.Fields {
		if f.Type == "bytes" && f.Name == "" {
			paths = append(paths, f.Field)
		}
		if inner := f.bytesFields(); len(inner) > 0 {
			for _, path := range inner[:min(len(inner), 2)] { // Two are enough to show that there are several.
				paths = append(paths, f.Field+"."+path)
			}
		}
	}
	return paths
}

// base64Start matches no image file: each format has another character among its first bytes.
var base64Start = regexp.MustCompile(`^(data:|[\w+/-]{16})`)

func startsAsBase64(text []byte) bool { return base64Start.Match(text[:min(len(text), 16)]) }

// decodeBase64 takes either alphabet of RFC 4648, with or without padding and line ends, alone or in a data URI.
func decodeBase64(text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte("data:")) {
		_, text, _ = bytes.Cut(text, []byte(","))
	}
	text = bytes.TrimRight(text, "= \t\r\n")
	alphabet := base64.RawStdEncoding
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 {
		alphabet = base64.RawURLEncoding
	}
	image, err := alphabet.AppendDecode(nil, text)
	if err != nil {
		return nil, fmt.Errorf("the text is not base64: %w", err)
	}
	return image, nil
}

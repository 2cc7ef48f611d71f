package stream

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/limit"
)

// The default topics and group of a learner.
const (
	EventsTopic   = "events"
	TrainingTopic = "training-data"
	LearnGroup    = "cnn-learn"
)

// Event is a record of the events topic: a command, or else an image to learn from.
type Event struct {
	Command string
	Labelled
}

// Labelled is an event's training payload, and a record of the training topic.
type Labelled struct {
	ID    string `json:"id,omitempty"` // what its sender calls the image; if the payload has none, the event's key
	Label string `json:"label"`
	Image []byte `json:"image"` // an image file
}

// JSON gives the event as a record's value.
func (e Event) JSON() []byte {
	fields := map[string]any{"type": "training", "payload": e.Labelled}
	if e.Command != "" {
		fields = map[string]any{"type": "command", "payload": e.Command}
	}
	text, _ := json.Marshal(fields) // Strings and bytes always encode.
	return text
}

// ParseEvent reads a record's value or an HTTP body.
func ParseEvent(text []byte) (e Event, err error) {
	var fields struct {
		Type    string
		Payload json.RawMessage
	}
	if err := decodeJSON(text, &fields); err != nil {
		return e, fmt.Errorf(`the event is not JSON of the form {"type", "payload"}: %w`, err)
	}
	switch fields.Type {
	case "training":
		e.Labelled, err = parseLabelled(fields.Payload)
	case "command":
		if json.Unmarshal(fields.Payload, &e.Command) != nil || e.Command == "" {
			err = errors.New(`a command's payload must be a word, such as "build"`)
		}
	default:
		err = fmt.Errorf(`the event's type is %.100q; it must be "training" or "command"`, fields.Type)
	}
	return e, err
}

func parseLabelled(text []byte) (l Labelled, err error) {
	var fields struct {
		ID, Label json.RawMessage
		Image     []byte
	}
	err = decodeJSON(text, &fields)
	l = Labelled{ID: shortID(textOf(fields.ID)), Label: textOf(fields.Label), Image: fields.Image}
	if l.Label == "" {
		err = cmp.Or(err, errors.New("it has no label"))
	} else if len(l.Image) == 0 {
		err = cmp.Or(err, errors.New("it has no image"))
	}
	if err != nil {
		return l, fmt.Errorf(`the payload is not {"label", "image"} with the image file in base64: %w`, err)
	}
	return l, nil
}

// textOf reads a string or a number, and gives "" for anything else.
func textOf(value json.RawMessage) (text string) {
	var number json.Number
	if json.Unmarshal(value, &text) != nil && json.Unmarshal(value, &number) == nil {
		return number.String()
	}
	return text
}

// shortID cuts an id to the limit and spells out a binary one: neither is a reason to refuse an image.
func shortID(id string) string {
	return classname.Printable(id[:min(len(id), limit.IDBytes)])
}

// contentKey is a key that tells nothing but the image's content.
func contentKey(image []byte) []byte { return fmt.Appendf(nil, "%016x", xxhash.Sum64(image)) }

func decodeJSON(text []byte, into any) error {
	if text = bom.Decode(text); !utf8.Valid(text) { // The decoder would put a mark in place of each such byte, and so change a label.
		return errors.New("it is not in UTF-8")
	}
	return json.Unmarshal(text, into)
}

package serving

import (
	"encoding/json"
	"errors"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/cnn/cnn/infer"
)

const (
	// AllModels is the model name that asks each model in turn.
	AllModels = "all"
	// Unknown is the label of an answer that abstains.
	Unknown = infer.Unknown
)

// ErrKeyDenied means that a store denies a [Request.Key], and cannot yet tell whether it would deny every key.
var ErrKeyDenied = errors.New("no other object is known to be readable")

// Request asks for one image to be classified.
type Request struct {
	ID    string
	Model string // the first model if empty
	Image []byte // an image file
	Key   string // names the image in a store, from which the transport must fill in Image
	Err   error  // why the request could not be read; it is answered with this
}

// Answer is one model's prediction for one request, or the reason why there is none.
type Answer struct {
	ID          string        `json:"id"`
	Error       string        `json:"error,omitempty"`
	Model       string        `json:"model,omitempty"`
	Version     string        `json:"version,omitempty"` // a hash of the weights
	Label       string        `json:"label,omitempty"`
	Confidence  float32       `json:"confidence,omitempty"`
	Abstained   bool          `json:"abstained,omitempty"`  // Label is Unknown
	Novelty     float32       `json:"novelty,omitempty"`    // as in [infer.Prediction]
	Unfamiliar  *bool         `json:"unfamiliar,omitempty"` // nil from a model that cannot tell
	Labels      []string      `json:"labels,omitzero"`      // with Confidences, as in [infer.Prediction]
	Confidences []float32     `json:"confidences,omitzero"`
	Top         []infer.Class `json:"top,omitempty"`
	Time        time.Time     `json:"time,omitzero"`     // when it was classified
	Answers     int           `json:"answers,omitempty"` // how many the request gets, if more than one
	Source      Source        `json:"source,omitzero"`

	Request int `json:"-"` // the index of its request in the batch
}

// Source is the Kafka record that an answer is for.
type Source struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

// AppendJSON appends the answer's JSON. For a small model, encoding/json would cost as much as the
// network does.
func (a *Answer) AppendJSON(b []byte) []byte {
	b = appendText(b, `{"id":`, a.ID)
	if a.Error != "" {
		b = appendText(b, `,"error":`, a.Error)
	} else {
		b = a.appendPrediction(b)
	}
	if a.Source.Topic != "" {
		b = appendText(b, `,"source":{"topic":`, a.Source.Topic)
		b = strconv.AppendInt(append(b, `,"partition":`...), int64(a.Source.Partition), 10)
		b = strconv.AppendInt(append(b, `,"offset":`...), a.Source.Offset, 10)
		b = append(b, '}')
	}
	return append(b, '}')
}

func (a *Answer) appendPrediction(b []byte) []byte {
	b = appendText(b, `,"model":`, a.Model)
	b = appendText(b, `,"version":`, a.Version)
	b = appendText(b, `,"label":`, a.Label)
	b = appendNumber(b, `,"confidence":`, a.Confidence)
	if a.Abstained {
		b = append(b, `,"abstained":true`...)
	}
	if a.Unfamiliar != nil {
		b = appendNumber(b, `,"novelty":`, a.Novelty)
		b = strconv.AppendBool(append(b, `,"unfamiliar":`...), *a.Unfamiliar)
	}
	b = append(a.appendLabels(b), `,"top":[`...)
	for i, class := range a.Top {
		b = appendText(append(b, separator(i)...), `{"label":`, class.Label)
		b = append(appendNumber(b, `,"probability":`, class.Probability), '}')
	}
	b = append(a.Time.AppendFormat(append(b, `],"time":"`...), time.RFC3339Nano), '"')
	if a.Answers > 0 {
		b = strconv.AppendInt(append(b, `,"answers":`...), int64(a.Answers), 10)
	}
	return b
}

func appendNumber(b []byte, before string, number float32) []byte {
	return strconv.AppendFloat(append(b, before...), float64(number), 'g', -1, 32)
}

func appendText(b []byte, before, text string) []byte {
	b = append(b, before...)
	for _, c := range []byte(text) {
		if c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(text) // A string always encodes.
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}

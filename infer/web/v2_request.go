// An inference request: its JSON, checked against the model.

package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/cnn/cnn/internal/bom"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/quote"
	"github.com/cnn/cnn/nn"
)

// inference is what a request asks for.
type inference struct {
	id      string
	images  images
	outputs []chosenOutput
}

type requestJSON struct {
	ID         string `json:"id"`
	Parameters struct {
		BinaryOutput bool `json:"binary_data_output"`
	} `json:"parameters"`
	Inputs  [2]*inputJSON         `json:"inputs"` // A second is one too many, so further ones are not decoded.
	Outputs shortList[outputJSON] `json:"outputs"`
}

type outputJSON struct {
	Name       string `json:"name"`
	Parameters struct {
		Binary         *bool  `json:"binary_data"`
		Classification int    `json:"classification"`
		SharedMemory   string `json:"shared_memory_region"`
	} `json:"parameters"`
}

// shortList refuses a long JSON array, which would take many times its size in memory.
type shortList[T any] []T

func (l *shortList[T]) UnmarshalJSON(text []byte) error {
	const most = 16
	var items [most + 1]json.RawMessage
	if json.Unmarshal(text, &items) == nil && items[most] != nil {
		return fmt.Errorf("a shape or a list of outputs may have %d entries at most", most)
	}
	return json.Unmarshal(text, (*[]T)(l))
}

// readInference reads a body that has arrived whole, so that its length is known.
func readInference(r *http.Request, model *nn.Model) (request inference, err error) {
	fields, binarySize, err := readRequestJSON(r)
	switch {
	case err != nil:
		return request, err
	case len(fields.ID) > limit.IDBytes:
		return request, fmt.Errorf("the id is longer than %d bytes", limit.IDBytes)
	case fields.Inputs[0] == nil || fields.Inputs[1] != nil:
		return request, errors.New(`give exactly one input: "image" for image files, or "tensor" for preprocessed values`)
	}
	request.id = fields.ID
	if request.outputs, err = fields.choose(outputsOf(model)); err != nil {
		return request, err
	}
	input := fields.Inputs[0]
	if request.images, err = input.read(inputsOf(model), r.Body, binarySize); err != nil {
		return request, fmt.Errorf("input %.100q: %w", input.Name, err)
	}
	return request, nil
}

// readRequestJSON leaves the binary data in the body, and gives its size.
func readRequestJSON(r *http.Request) (fields requestJSON, binarySize int64, err error) {
	length := r.ContentLength
	if header := r.Header.Get(jsonLengthHeader); header != "" {
		if length, err = strconv.ParseInt(header, 10, 64); err != nil || length < 1 || length > r.ContentLength {
			return fields, 0, fmt.Errorf("%s is %.30q, but must be the length of the JSON that starts the body's %d bytes", jsonLengthHeader, header, r.ContentLength)
		}
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r.Body, text); err != nil {
		return fields, 0, err
	}
	err = json.Unmarshal(bom.Decode(text), &fields)
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is { // Its own message speaks of Go's types.
		err = fmt.Errorf("the JSON is no inference request: it has an unexpected %s at %q", wrong.Value, wrong.Field)
	} else if _, is := errors.AsType[*json.SyntaxError](err); is {
		err = fmt.Errorf("the request is not JSON (%w); if binary data follows the JSON, %s must say where", err, jsonLengthHeader)
	}
	return fields, r.ContentLength - length, err
}

// choose gives the outputs that were asked for, in that order, or all if none was.
func (f *requestJSON) choose(offered []output) (chosen []chosenOutput, err error) {
	var names []string
	for _, o := range offered {
		names = append(names, o.Name)
		if len(f.Outputs) == 0 {
			chosen = append(chosen, chosenOutput{o, f.Parameters.BinaryOutput})
		}
	}
	for _, asked := range f.Outputs {
		i, binary := slices.Index(names, asked.Name), f.Parameters.BinaryOutput
		switch {
		case i < 0:
			return nil, fmt.Errorf("the model has no output %.100q; it has %s", asked.Name, quote.Some(names, len(names)))
		case slices.ContainsFunc(chosen, func(o chosenOutput) bool { return o.Name == asked.Name }):
			return nil, fmt.Errorf("output %q is asked for twice", asked.Name)
		case asked.Parameters.Classification != 0 || asked.Parameters.SharedMemory != "":
			return nil, fmt.Errorf("output %q: this server has neither the classification nor the shared memory extension; ask for the plain output", asked.Name)
		case asked.Parameters.Binary != nil:
			binary = *asked.Parameters.Binary
		}
		chosen = append(chosen, chosenOutput{offered[i], binary})
	}
	return chosen, nil
}

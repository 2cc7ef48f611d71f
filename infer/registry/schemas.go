package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
)

// maxBytesFields is how many fields of bytes are listed for a type. Types that nest could have millions.
const maxBytesFields = 8

// source is a schema's text, under the name by which another refers to it.
type source struct{ name, text string }

// decoder fetches and compiles a schema on first use. One that is missing is asked for again, since it may yet come.
func (c *Client) decoder(ctx context.Context, id schemaID) (decoder, error) {
	if known, ok := c.decoders.Load(id); ok {
		return known.(decoder), nil
	}
	format, sources, err := c.fetch(ctx, id)
	if statusOf(err) == http.StatusNotFound && !isMissingSchema(err) {
		// A proxy with no registry behind it says the same, and so does a wrong URL. Neither is the record's fault.
		if _, err := c.api.Subjects(ctx); err != nil {
			return nil, c.failure(err)
		}
		format, sources, err = c.fetch(ctx, id)
	}
	if statusOf(err) == http.StatusNotFound {
		return nil, infer.ImageError{Err: fmt.Errorf("the record names schema %s, but %w", id, c.failure(err))}
	}
	if err != nil {
		return nil, c.failure(err)
	}
	decode, err := compile(format, sources)
	if err != nil {
		decode = func([]byte) (serving.Message, error) { return serving.Message{}, err }
	}
	c.decoders.Store(id, decode)
	return decode, nil
}

func isMissingSchema(err error) bool {
	response, answered := errors.AsType[*sr.ResponseError](err)
	return answered && response.ErrorCode == sr.ErrSchemaNotFound.Code
}

// fetch gives a schema last, after all that it refers to, each after what it needs in turn.
func (c *Client) fetch(ctx context.Context, id schemaID) (_ sr.SchemaType, sources []source, err error) {
	var found sr.SubjectSchema
	if id.guid != "" {
		found, err = c.api.SchemaByGUID(ctx, id.guid)
	} else {
		found.Schema, err = c.api.SchemaByID(ctx, id.number)
	}
	if err != nil {
		return 0, nil, err
	}
	var seen []sr.SchemaReference
	var add func(name string, schema sr.Schema) error
	add = func(name string, schema sr.Schema) error {
		for _, reference := range schema.References {
			if slices.Contains(seen, reference) {
				continue
			}
			seen = append(seen, reference)
			referred, err := c.api.SchemaByVersion(sr.WithParams(ctx, sr.ShowDeleted), reference.Subject, reference.Version)
			if err == nil {
				err = add(reference.Name, referred.Schema)
			}
			if err != nil {
				return err
			}
		}
		sources = append(sources, source{name, schema.Schema})
		return nil
	}
	err = add("schema "+id.String(), found.Schema)
	return found.Type, sources, err
}

func compile(format sr.SchemaType, sources []source) (decoder, error) {
	switch format {
	case sr.TypeAvro:
		return avroDecoder(sources)
	case sr.TypeProtobuf:
		return protobufDecoder(sources)
	}
	return nil, errors.New("it is not a JSON object") // One that is never comes here.
}

// within adds the paths of a field's own fields to those of its record. The empty path is the field itself.
func within(paths []string, field string, inner []string) []string {
	for _, path := range inner {
		if path != "" {
			path = "." + path
		}
		if path = field + path; len(paths) < maxBytesFields && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

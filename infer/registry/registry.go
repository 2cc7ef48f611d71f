// Package registry reads and writes Kafka records in the framing of Confluent's Schema Registry: a zero byte, a
// schema's 4-byte id, and then Avro, Protobuf or JSON. It works with any registry that has Confluent's REST API.
//
// An [infer.ImageError] says that one record can never be read. Any other error is the registry's, and
// the same call may succeed later.
package registry

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/secret"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/setting"
)

// Header is the record header that names a value's schema, where a producer leaves the value unframed.
const Header = "__value_schema_id"

const requestTimeout = 10 * time.Second

// Config says how to reach a registry.
type Config struct {
	URLs     []string // of one registry's servers, tried in turn
	User     string   // no login if empty
	Password func() string

	Authorities func() *x509.CertPool // the system's if nil
}

// Client is safe for concurrent use. A nil one reads only what needs no registry, which is JSON.
type Client struct {
	api      *sr.Client
	name     string
	decoders sync.Map // a decoder for each schemaID; a registry never changes a schema
}

// decoder reads what follows the schema's id.
type decoder func(payload []byte) (serving.Message, error)

// New checks the settings, and asks the registry nothing yet.
func New(config Config) (*Client, error) {
	for _, address := range config.URLs {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return nil, setting.Errorf("%s takes URLs that start with http:// or https://", setting.Name("schema-registry"))
		}
		if parsed.User != nil { // It would be in every message.
			return nil, setting.Errorf("the URL of %s must hold no login; use %s", setting.Name("schema-registry"), setting.Name("schema-registry-user"))
		}
	}
	api, err := sr.NewClient(sr.URLs(config.URLs...), sr.UserAgent("cnn"),
		sr.HTTPClient(&http.Client{Transport: secret.Transport(config.Authorities), Timeout: requestTimeout}),
		sr.PreReq(func(request *http.Request) error {
			if config.User != "" && config.Password != nil {
				request.SetBasicAuth(config.User, config.Password())
			}
			return nil
		}))
	if err != nil {
		return nil, fmt.Errorf("setting up the schema registry's client: %w", err)
	}
	return &Client{api: api, name: strings.Join(config.URLs, ",")}, nil
}

// Decode reads a record in Avro or Protobuf. For any other, JSON included, it returns nil and no error.
func (c *Client) Decode(ctx context.Context, record *kgo.Record) (*serving.Message, error) {
	id, payload, framed := unframe(record)
	if !framed || isJSON(payload) {
		return nil, nil
	}
	if c == nil {
		return nil, infer.ImageError{Err: setting.Errorf(
			"the record starts as Avro or Protobuf with schema %s does; to read those, give %s", id, setting.Name("schema-registry"))}
	}
	decode, err := c.decoder(ctx, id)
	if err != nil {
		return nil, err
	}
	message, err := decode(payload)
	if err != nil {
		return nil, infer.ImageError{Err: fmt.Errorf("reading the record with schema %s: %w", id, err)}
	}
	return &message, nil
}

// isJSON looks at all of the text, since Avro too may start with the byte of a brace.
func isJSON(payload []byte) bool { return bytes.HasPrefix(payload, []byte("{")) && json.Valid(payload) }

// schemaID is a schema's number, or else its GUID.
type schemaID struct {
	number int
	guid   string
}

func (id schemaID) String() string {
	if id.guid != "" {
		return id.guid
	}
	return fmt.Sprint(id.number)
}

// unframe finds the schema's id in a header or, more usually, before the payload.
func unframe(record *kgo.Record) (id schemaID, payload []byte, framed bool) {
	for _, header := range record.Headers {
		if header.Key == Header {
			number, guid, _, err := new(sr.ConfluentHeader).DecodeIDOrGUID(header.Value)
			return schemaID{number, guid}, record.Value, err == nil
		}
	}
	value := record.Value
	if len(value) < 5 || value[0] != 0 || bytes.HasPrefix(value[4:], []byte("ftyp")) { // HEIC and AVIF files start with a length.
		return id, value, false
	}
	number := int32(binary.BigEndian.Uint32(value[1:]))
	return schemaID{number: int(number)}, value[5:], number > 0
}

// failure names the registry in an error of its client.
func (c *Client) failure(err error) error {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch status := statusOf(err); {
	case unverified:
		return setting.Errorf("the certificate of the schema registry at %s is not trusted: %w; name its authority with %s",
			c.name, err, setting.Name("schema-registry-ca"))
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return setting.Errorf("the schema registry at %s answers %d: %.300s; check %s, its password and its rights",
			c.name, status, err, setting.Name("schema-registry-user"))
	case status != 0:
		return fmt.Errorf("the schema registry at %s answers %d: %.300s", c.name, status, err.Error())
	}
	return fmt.Errorf("cannot reach the schema registry at %s: %w", c.name, err)
}

// statusOf gives the HTTP status behind an error, or 0.
func statusOf(err error) int {
	if response, answered := errors.AsType[*sr.ResponseError](err); answered {
		return response.StatusCode
	}
	return 0
}

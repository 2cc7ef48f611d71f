package registry

import (
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/servetest"
)

var check = servetest.Check

// rig is a registry in memory, behind a proxy that can fail.
type rig struct {
	*testing.T
	*Client
	status atomic.Int32 // of every answer, unless it is 0
}

func newRig(t *testing.T) *rig {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	target, err := url.Parse(fake.URL())
	check(t, err)
	r := &rig{T: t}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if user, password, _ := request.BasicAuth(); user != "me" || password != "secret" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if status := r.status.Load(); status != 0 {
			w.WriteHeader(int(status))
		} else {
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, request)
		}
	}))
	t.Cleanup(proxy.Close)
	r.Client, err = New(Config{URLs: []string{proxy.URL}, User: "me", Password: func() string { return "secret" }})
	check(t, err)
	return r
}

// add registers a schema, and gives the framing of its records.
func (r *rig) add(subject string, format sr.SchemaType, text string, references ...sr.SchemaReference) string {
	id, err := r.api.RegisterSchema(r.Context(), subject, sr.Schema{Type: format, Schema: text, References: references}, -1, -1)
	check(r, err)
	return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)))
}

func (r *rig) read(record *kgo.Record, field string) serving.Request {
	message, err := r.Decode(r.Context(), record)
	if _, faulty := errors.AsType[infer.ImageError](err); faulty {
		return serving.Request{Err: err}
	}
	if check(r, err); message == nil {
		return serving.ParseRequest(record.Value, "", "")
	}
	return serving.Parser{ImageField: field}.Read(*message, "", "")
}

// The payloads are written by hand from the formats' specifications. Avro doubles each length and index.
func TestRecordsAreReadWithTheirSchemas(t *testing.T) {
	r := newRig(t)
	r.add("file", sr.TypeAvro, `{"type":"record","name":"File","namespace":"acme","fields":[{"name":"data","type":"bytes"}]}`)
	file := sr.SchemaReference{Name: "acme.File", Subject: "file", Version: 1}
	nested := r.add("nested", sr.TypeAvro, `{"type":"record","name":"A","fields":[{"name":"id","type":"long"},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":4}},
		{"name":"file","type":["null","acme.File"]},{"name":"next","type":["null","A"]}]}`, file)
	two := r.add("two", sr.TypeAvro, `{"type":"record","name":"B","fields":[
		{"name":"photo","type":["null","acme.File"]},{"name":"thumb","type":"acme.File"}]}`, file)
	bare := r.add("bare", sr.TypeAvro, `"bytes"`)
	r.add("blob", sr.TypeProtobuf, `syntax = "proto3"; package acme; message Blob { bytes data = 1; }`)
	proto := r.add("proto", sr.TypeProtobuf, `syntax = "proto3"; package acme.v1;
		import "blob.proto"; import "google/protobuf/wrappers.proto"; import "google/type/date.proto"; import "confluent/meta.proto";
		enum Kind { option allow_alias = true; NONE = 0; UNSET = 0; }
		message First { google.protobuf.StringValue id = 1; google.protobuf.BytesValue photo = 2; }
		message Outer {
			message Inner {
				int64 id = 1 [(confluent.field_meta) = {doc: "a number"}]; Blob blob = 2; google.type.Date day = 3;
				map<string, bytes> tags = 4; Kind kind = 5; repeated google.type.Date days = 6;
			}
		}`, sr.SchemaReference{Name: "blob.proto", Subject: "blob", Version: 1})
	broken := r.add("broken", sr.TypeProtobuf, `message {`)

	for name, c := range map[string]struct{ header, value, field, id, failure string }{
		"nested in another schema":   {value: nested + "\x0e\x02\x01\x02\x06img\x00", id: "7"},
		"Avro that starts as JSON":   {value: nested + "{\x02\x01\x02\x06img\x00", id: "-62"},
		"the id in a header":         {header: nested, value: "\x0e\x02\x01\x02\x06img\x00", id: "7"},
		"cut short":                  {value: nested + "\x0e\x02\x01\x02\x7eimg", failure: "reading the record with schema"},
		"one of several":             {value: two + "\x02\x06img\x02t", field: "photo.data"},
		"several, of which one set":  {value: two + "\x00\x02t", failure: "(photo.data, thumb.data); choose one with image-field"},
		"bytes alone":                {value: bare + "img"},
		"wrappers":                   {value: proto + "\x00" + "\x0a\x03\x0a\x01a\x12\x05\x0a\x03img", id: "a"},
		"a nested message":           {value: proto + "\x04\x02\x00" + "\x08\x07\x12\x05\x0a\x03img\x1a\x02\x08\x01\x32\x02\x08\x01", id: "7"},
		"no such message":            {value: proto + "\x02\x08", failure: "no message at the indexes [4]"},
		"a schema that is not valid": {value: broken + "\x00", failure: "not valid Protobuf"},
		"an unknown schema":          {value: "\x00\x00\x00\x01\x00img", failure: "names schema 256"},
		"JSON needs no schema":       {value: "\x00\x00\x00\x01\x00" + `{"image":"aW1n"}`},
	} {
		record := &kgo.Record{Value: []byte(c.value)}
		if c.header != "" {
			record.Headers = []kgo.RecordHeader{{Key: Header, Value: []byte(c.header)}}
		}
		got := r.read(record, c.field)
		if got.ID != c.id || c.failure == "" && (got.Err != nil || string(got.Image) != "img") ||
			c.failure != "" && (got.Err == nil || !strings.Contains(got.Err.Error(), c.failure)) {
			t.Errorf("%s: got id %q, image %q, error %v", name, got.ID, got.Image, got.Err)
		}
	}
	if heic := "\x00\x00\x00\x18ftypheic"; string(r.read(&kgo.Record{Value: []byte(heic)}, "").Image) != heic {
		t.Error("a HEIC file was taken for a framed record")
	}
}

func TestARegistrysTroubleIsNoRecordsFault(t *testing.T) {
	r := newRig(t)
	record := &kgo.Record{Value: []byte(r.add("bare", sr.TypeAvro, `"bytes"`) + "img")}
	for _, status := range []int32{401, 403, 404, 429, 500, 503} {
		r.status.Store(status)
		_, err := r.Decode(t.Context(), record)
		if _, faulty := errors.AsType[infer.ImageError](err); err == nil || faulty {
			t.Errorf("status %d gave %v", status, err)
		}
	}
	for _, status := range []int32{0, 503} { // A schema is fetched once.
		if r.status.Store(status); string(r.read(record, "").Image) != "img" {
			t.Errorf("the record was not read at status %d", status)
		}
	}
}

func TestPredictionsComeBackWhole(t *testing.T) {
	plain := serving.Answer{
		ID: "é\"", Model: "pets", Version: "e5", Label: "cat", Top: []infer.Class{{Label: "cat"}},
		Time: time.UnixMilli(1798915027878).UTC(), Source: serving.Source{Topic: "infer"},
	}
	none, full := plain, plain
	none.Labels, none.Confidences, none.Unfamiliar = []string{}, []float32{}, new(false)
	full.Confidence, full.Abstained, full.Novelty, full.Unfamiliar, full.Answers = 0.97, true, 1e-9, new(true), 2
	full.Labels, full.Confidences, full.Top = []string{"a", "b"}, []float32{0.9, 0.7}, []infer.Class{{Label: "a", Probability: 0.9}}
	full.Source = serving.Source{Topic: "infer", Partition: 3, Offset: 1<<53 + 1}
	for field, value := range reflect.ValueOf(full).Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "error" && name != "-" &&
			(value.IsZero() || !strings.Contains(predictionJSON, `"`+name+`":`)) {
			t.Errorf("%s must be in this test, and in each schema", field.Name)
		}
	}
	r := newRig(t)
	for _, format := range []Format{Avro, Protobuf, JSON} {
		encode, err := r.Register(t.Context(), format, string(format))
		check(t, err)
		for _, want := range []serving.Answer{plain, none, full} {
			value, err := encode(nil, &want)
			check(t, err)
			if _, err := (*Client)(nil).PredictionJSON(t.Context(), &kgo.Record{Value: value}); errors.Is(err, ErrNeeded) == (format == JSON) {
				t.Errorf("%s with no registry gave %v", format, err)
			}
			text, err := r.PredictionJSON(t.Context(), &kgo.Record{Value: value})
			check(t, err)
			var got serving.Answer
			if check(t, json.Unmarshal(text, &got)); !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %s\nwant %s", format, text, want.AppendJSON(nil))
			}
		}
	}
	for status, refused := range map[int32]bool{409: true, 403: true, 401: false, 503: false, 404: false} {
		r.status.Store(status)
		if _, err := r.Register(t.Context(), Avro, "other"); err == nil || errors.Is(err, ErrRefused) != refused {
			t.Errorf("status %d gave %v", status, err)
		}
	}
}

func TestAURLHoldsNoPassword(t *testing.T) {
	for _, address := range []string{"http://me:secret@127.0.0.1:1", "me:secret@127.0.0.1:1", "127.0.0.1:1"} {
		if _, err := New(Config{URLs: []string{address}}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestAReplacedAuthorityIsTrusted(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"id":1}`)) }))
	defer server.Close()
	authorities := x509.NewCertPool()
	client, err := New(Config{URLs: []string{server.URL}, Authorities: func() *x509.CertPool { return authorities }})
	check(t, err)
	if _, err := client.Register(t.Context(), JSON, "predictions"); err == nil || !strings.Contains(err.Error(), "schema-registry-ca") {
		t.Errorf("an unknown authority gave %v", err)
	}
	authorities = x509.NewCertPool()
	authorities.AddCert(server.Certificate())
	_, err = client.Register(t.Context(), JSON, "predictions")
	check(t, err)
}

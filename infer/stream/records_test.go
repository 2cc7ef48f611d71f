package stream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

type storeFunc func(ctx context.Context, key string) (io.ReadCloser, int64, error)

func (f storeFunc) Open(ctx context.Context, key string) (io.ReadCloser, int64, error) {
	return f(ctx, key)
}

// openPicture has a picture for each number.
func openPicture(_ context.Context, key string) (io.ReadCloser, int64, error) {
	seed, err := strconv.Atoi(key)
	if key == "huge" {
		return http.NoBody, limit.ImageBytes + 1, nil
	} else if err != nil {
		return nil, 0, infer.ImageError{Err: fs.ErrNotExist}
	}
	picture := servetest.Picture(seed)
	return io.NopCloser(bytes.NewReader(picture)), int64(len(picture)), nil
}

func keyed(key any) []byte { return fmt.Appendf(nil, `{"key":"%v"}`, key) }

func (r *rig) awaitFailure(server running, text string) {
	servetest.Eventually(r, "the server says "+text, func() bool { return strings.Contains(fmt.Sprint(server.Ready()), text) })
}

func TestAStoreThatIsDownLosesNoImage(t *testing.T) {
	for _, atLeastOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("at least once ", atLeastOnce), func(t *testing.T) {
			r := newRig(t)
			var mended atomic.Bool
			store := storeFunc(func(ctx context.Context, key string) (io.ReadCloser, int64, error) {
				if key == "70" && !mended.Load() {
					return io.NopCloser(iotest.ErrReader(errors.New("reset by peer"))), 100, nil
				}
				return openPicture(ctx, key)
			})
			for i := range 100 { // Each picture comes by key, and then inline.
				r.put(&kgo.Record{Value: keyed(i)}, &kgo.Record{Key: fmt.Append(nil, i), Value: servetest.Picture(i)})
			}
			server := r.start(Config{AtLeastOnce: atLeastOnce, Records: Records{ImagesFrom: store}}, serving.Config{})
			r.awaitFailure(server, "reset by peer")
			mended.Store(true)
			r.expectOnceInOrder()
			answers := r.answers(PredictionsTopic)
			for i := 0; i < len(answers); i += 2 {
				if got, want := answers[i], answers[i+1]; got.ID != want.ID || got.Label != want.Label ||
					max(got.Confidence-want.Confidence, want.Confidence-got.Confidence) > 1e-5 {
					t.Errorf("by key %+v, inline %+v", got, want)
				}
			}
			servetest.Eventually(t, "the server is ready", func() bool { return server.Ready() == nil })
		})
	}
}

// More keys are denied than a first batch holds, as S3 denies those that have expired.
func TestDeniedKeysAreGivenUpOnlyOnceALaterOneIsRead(t *testing.T) {
	r := newRig(t)
	var readAnother atomic.Bool
	store := storeFunc(func(ctx context.Context, key string) (io.ReadCloser, int64, error) {
		if key != "expired" {
			readAnother.Store(true)
		} else if !readAnother.Load() {
			return nil, 0, serving.ErrKeyDenied
		}
		return openPicture(ctx, key)
	})
	for range 2 * minBatch {
		r.put(&kgo.Record{Key: []byte("camera"), Value: keyed("expired")})
	}
	server := r.start(Config{Records: Records{ImagesFrom: store}}, serving.Config{})
	r.awaitFailure(server, serving.ErrKeyDenied.Error())
	r.put(&kgo.Record{Key: []byte("camera"), Value: keyed(1)})
	r.awaitCommits()
	if errs, predictions := len(r.answers(server.config.Topics.Errors)), len(r.answers(PredictionsTopic)); errs != 2*minBatch || predictions != 1 {
		t.Errorf("got %d errors and %d predictions", errs, predictions)
	}
}

func TestAKeyAtFaultIsAnErrorRecord(t *testing.T) {
	for name, c := range map[string]struct {
		store ImageStore
		want  []string
	}{
		"with a store": {storeFunc(openPicture), []string{"does not exist", "over the limit"}},
		"without one":  {nil, []string{"--images-from", "--images-from", "--images-from"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(&kgo.Record{Value: keyed("missing")}, &kgo.Record{Value: keyed("huge")}, &kgo.Record{Value: keyed(1)})
			server := r.start(Config{Records: Records{ImagesFrom: c.store}}, serving.Config{})
			r.awaitCommits()
			errs := r.answers(server.config.Topics.Errors)
			if len(errs) != len(c.want) || len(r.answers(PredictionsTopic)) != r.stored-len(errs) {
				t.Fatalf("got %+v", errs)
			}
			for i, want := range c.want {
				if !strings.Contains(errs[i].Error, want) {
					t.Errorf("got %q, want %q", errs[i].Error, want)
				}
			}
		})
	}
}

// The second object has no room until the first has been classified, so a server that fetched all first would hang.
func TestFetchesOverlapInferenceAndKeepToTheirMemory(t *testing.T) {
	service := serving.New(serving.Config{})
	check(t, service.Set(t.Context(), "pets", servetest.Model(t, 1, "cat", "dog")))
	size := int64(len(servetest.Picture(0)))
	var held atomic.Int32
	store := storeFunc(func(ctx context.Context, key string) (io.ReadCloser, int64, error) {
		held.Add(1)
		return openPicture(ctx, key)
	})
	requests := make([]serving.Request, 3*fetchers)
	for i := range requests {
		requests[i] = serving.Request{ID: strconv.Itoa(i), Key: strconv.Itoa(i)}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	answers, err := newFetcher(store, size-1).answer(ctx, service, requests)
	check(t, err)
	for i, answer := range answers {
		if answer.Request != i || answer.ID != strconv.Itoa(i) || answer.Error != "" {
			t.Errorf("answer %d is %+v", i, answer)
		}
	}
	if len(answers) != len(requests) || int(held.Load()) != len(requests) {
		t.Errorf("%d answers from %d fetches", len(answers), held.Load())
	}
}

// newRegistry has a schema of bytes alone, and fails with the status while that is set.
func newRegistry(t *testing.T, status func(*http.Request) int) (_ *registry.Client, framing []byte) {
	fake := srfake.New()
	t.Cleanup(fake.Close)
	id, _, err := fake.RegisterSchema("infer-value", sr.Schema{Schema: `"bytes"`})
	check(t, err)
	fake.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		code := status(request)
		if code != 0 {
			w.WriteHeader(code)
		}
		return code != 0
	})
	client, err := registry.New(registry.Config{URLs: []string{fake.URL()}})
	check(t, err)
	return client, binary.BigEndian.AppendUint32([]byte{0}, uint32(id))
}

func TestARegistryThatIsDownLosesNoImage(t *testing.T) {
	r := newRig(t)
	var status atomic.Int32
	client, framing := newRegistry(t, func(*http.Request) int { return int(status.Load()) })
	status.Store(http.StatusServiceUnavailable)
	r.putPictures(3)
	r.put(&kgo.Record{Value: append(framing, servetest.Picture(1)...)},
		&kgo.Record{Value: servetest.Picture(2), Headers: []kgo.RecordHeader{{Key: registry.Header, Value: framing}}})
	r.awaitFailure(r.start(Config{Records: Records{Registry: client}}, serving.Config{}), "answers 503")
	status.Store(0)
	r.expectOnceInOrder()
	for _, record := range servetest.ReadAll(t, r.cluster.Brokers, PredictionsTopic) {
		if len(record.Headers) > 0 {
			t.Errorf("an answer names its image's schema: %v", record.Headers)
		}
	}
}

func TestARefusedSchemaStopsTheServerOnlyForThePredictions(t *testing.T) {
	r := newRig(t)
	client, _ := newRegistry(t, func(request *http.Request) int {
		if strings.Contains(request.URL.Path, "/predictions-value") {
			return 0
		}
		return http.StatusConflict
	})
	records := Records{Registry: client, OutSchema: registry.Avro}
	if err := r.start(Config{Records: records, Topics: Topics{Predictions: "taken"}}, serving.Config{}).wait(); !errors.Is(err, registry.ErrRefused) {
		t.Errorf("got %v", err)
	}
	r.putPictures(1)
	server := r.start(Config{Records: records, Route: true}, serving.Config{})
	r.awaitCommits()
	errs, predictions := r.answers(server.config.Topics.Errors), servetest.ReadAll(t, r.cluster.Brokers, PredictionsTopic)
	if len(errs) != 1 || !strings.Contains(errs[0].Error, "schema was refused") || len(predictions) != 1 || predictions[0].Value[0] != 0 {
		t.Errorf("got the errors %+v, and %d predictions", errs, len(predictions))
	}
}

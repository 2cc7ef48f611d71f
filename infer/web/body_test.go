package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

// stall is a caller's connection that stops, when read or written, until the test ends.
type stall struct {
	*httptest.ResponseRecorder
	stopped chan<- struct{}
	ended   <-chan struct{}
}

func (s stall) Read([]byte) (int, error) {
	select {
	case s.stopped <- struct{}{}:
	case <-s.ended:
	}
	<-s.ended
	return 0, io.ErrUnexpectedEOF
}

func (s stall) Write(p []byte) (int, error) { return s.Read(p) }

func TestStalledCallersBlockNoOther(t *testing.T) {
	events := EventsHandler(func(stream.Event) error { return nil }, func(context.Context, stream.Event) error { return nil }, Config{})
	event := call{method: "POST", url: "http://localhost/v1/events", body: []byte(`{"type":"command","payload":"build"}`)}
	largest := make([]byte, limit.RecordBytes)
	for _, target := range []struct {
		handler http.Handler
		call    call
		status  int
	}{{newHandler(t, Config{}), post("", servetest.Picture(0)), 200}, {events, event, 202}} {
		for _, how := range []string{"chunked", "before its first byte", "before its last byte", "reading"} {
			t.Run(how, func(t *testing.T) {
				var calls sync.WaitGroup
				t.Cleanup(calls.Wait)
				stopped := make(chan struct{})
				for range 5 {
					caller := stall{httptest.NewRecorder(), stopped, t.Context().Done()}
					request := httptest.NewRequestWithContext(t.Context(), "POST", target.call.url, caller)
					switch how {
					case "before its first byte":
						request.ContentLength = limit.RecordBytes
					case "before its last byte":
						request.Body = io.NopCloser(io.MultiReader(bytes.NewReader(largest[1:]), caller))
					case "reading":
						request.Body = io.NopCloser(bytes.NewReader(largest))
					}
					calls.Go(func() { target.handler.ServeHTTP(caller, request) })
					select {
					case <-stopped:
					case <-time.After(30 * time.Second):
						t.Fatal("a call waits for the stalled ones")
					}
				}
				target.call.expect(t, target.handler, target.status)
			})
		}
	}
}

func TestASpoolOverflowsToDiskWithinItsSpace(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	fillSpool(t, testDisk)
	if left, _ := os.ReadDir(os.Getenv("TMPDIR")); len(left) > 0 {
		t.Errorf("left %v", left)
	}
}

func TestASpoolWithNoTemporaryFolderOverflowsToItsReserve(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	fillSpool(t, testReserve)
}

const testDisk, testReserve = 5 * chunkBytes, 9 * chunkBytes

// fillSpool expects room for overflow bytes beyond those in memory.
func fillSpool(t *testing.T, overflow int) {
	const memory = 3 * chunkBytes
	s := spool{space: spoolSpace{semaphore.NewWeighted(memory), semaphore.NewWeighted(testDisk), semaphore.NewWeighted(testReserve)}}
	random := rand.NewChaCha8([32]byte{})
	for range 2 { // The second round has only what the first gave back.
		var want []byte
		for {
			piece := make([]byte, 1000)
			_, _ = random.Read(piece)
			if _, err := s.Write(piece); errors.Is(err, errNoRoom) {
				break
			}
			want = append(want, piece...)
		}
		got, err := io.ReadAll(s.reader())
		check(t, err)
		if !bytes.Equal(got, want) || len(got) < memory+overflow || len(got) > memory+overflow+chunkBytes {
			t.Errorf("read %d bytes of the %d written, in a space of %d", len(got), len(want), memory+overflow)
		}
		s.release()
	}
}

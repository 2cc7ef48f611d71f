package web

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/servetest"
)

// drained is a server whose call /slow waits to be released.
type drained struct {
	url              string
	stop             func()
	entered, release chan struct{}
	done             chan error
}

func startDrained(t *testing.T, config Config) drained {
	ctx, stop := context.WithCancel(t.Context())
	listener, err := Listen(ctx, ":0", config)
	check(t, err)
	d := drained{"http://" + listener.Addr().String(), stop, make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)}
	mux := http.NewServeMux()
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		d.entered <- struct{}{}
		select {
		case <-d.release:
			_, _ = io.WriteString(w, "finished")
		case <-r.Context().Done():
		}
	})
	go func() { d.done <- config.Serve(ctx, listener, config.finish(mux)) }()
	return d
}

// fetch gives the reply's text, or "failed", and whether the connection was then closed.
func (d drained) fetch(t *testing.T, path string) (text string, closed bool) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, d.url+path, nil)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "failed", true
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return strings.TrimSpace(string(body)), response.Close
}

func TestDrainingFailsReadinessAndTakesCallsStill(t *testing.T) {
	d := startDrained(t, Config{DrainDelay: time.Hour})
	text, closed := d.fetch(t, "/readyz")
	expect.Equal(t, "before", []any{text, closed}, []any{"ok", false})
	d.stop()
	close(d.release)
	for path, want := range map[string]string{"/readyz": "the server is stopping", "/healthz": "ok", "/slow": "finished"} {
		text, closed := d.fetch(t, path)
		expect.Equal(t, path, []any{text, closed}, []any{want, true})
	}
}

func TestDrainingFinishesACallOrCutsItOffInTheEnd(t *testing.T) {
	for timeout, want := range map[time.Duration]string{time.Hour: "finished", time.Millisecond: "failed"} {
		d, reply := startDrained(t, Config{DrainTimeout: timeout}), make(chan string)
		go func() {
			text, _ := d.fetch(t, "/slow")
			reply <- text
		}()
		<-d.entered
		d.stop()
		servetest.Eventually(t, "new calls are refused", func() bool {
			text, _ := d.fetch(t, "/healthz")
			return text == "failed"
		})
		if want == "finished" {
			close(d.release)
		}
		expect.Equal(t, "the call in progress", <-reply, want)
		check(t, <-d.done)
	}
}

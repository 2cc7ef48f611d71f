package web

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// StatusHandler returns the probes and the metrics alone, for a process that takes no other calls.
func StatusHandler(config Config) http.Handler { return config.finish(http.NewServeMux()) }

func (c Config) addStatus(mux *http.ServeMux) {
	mux.Handle("GET /healthz", probe(func(*http.Request) error { return nil }))
	mux.Handle("GET /readyz", probe(c.ready))
	if c.KafkaReady != nil {
		mux.Handle("GET /readyz/kafka", probe(c.kafkaReady))
	}
	if c.Metrics != nil {
		mux.Handle("GET /metrics", c.guard(promhttp.HandlerFor(c.Metrics, promhttp.HandlerOpts{})))
	}
}

// kafkaReady keeps the reason for those who have the token, since it may quote a record's key or a cloud account.
func (c Config) kafkaReady(r *http.Request) error {
	err := c.KafkaReady()
	if err != nil && c.needsToken() && !c.hasToken(r) {
		return errors.New("not ready; the reason is in the log, and is given to a call with the token")
	}
	return err
}

func probe(check func(*http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

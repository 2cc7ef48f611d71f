// Package web serves models over HTTP: predictions, the Open Inference Protocol, health, Prometheus
// metrics, and one page for trying pictures by hand. It also takes a learner's events.
package web

import (
	"context"
	"crypto/tls"
	"embed"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cnn/cnn/infer/serving"
)

//go:embed page
var page embed.FS

// Config says who may call, and when the server is ready.
type Config struct {
	// Token, if set, must come as "Authorization: Bearer TOKEN" with every call but those for health and
	// the page itself. Without one, only calls addressed to a loopback name are taken.
	Token string
	// CurrentToken takes the place of Token for one that changes, such as that of secret.Text. It is asked at each call.
	CurrentToken func() string
	// TLS, if set, has [Listen] speak HTTPS alone.
	TLS *tls.Config
	// Version is the server's own, for the metadata at /v2.
	Version string
	// Ready answers /readyz and /v2/health/ready. If nil, the server is always ready.
	Ready func() error
}

// Handler returns the HTTP interface to a service.
func Handler(service *serving.Service, config Config) http.Handler {
	mux := http.NewServeMux()
	for route, file := range map[string]string{"{$}": "index.html", "page.js": "page.js", "page.css": "page.css"} {
		mux.HandleFunc("GET /"+route, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/"+file) })
	}
	mux.Handle("GET /metrics", config.guard(promhttp.HandlerFor(service.Metrics().Registry, promhttp.HandlerOpts{})))
	mux.Handle("GET /v1/models", config.guard(listModels(service)))
	mux.Handle("POST /v1/predict", config.guard(bounded(predictor{service}.ServeHTTP)))
	v2{service, config}.register(mux)
	return config.finish(mux)
}

// finish adds what every interface has: the probes, and the defences against other sites' pages.
func (c Config) finish(mux *http.ServeMux) http.Handler {
	mux.Handle("GET /healthz", probe(nil))
	mux.Handle("GET /readyz", probe(c.Ready))
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src blob: data:; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		protected.ServeHTTP(w, r)
	})
}

// Serve answers on the listener until ctx ends, and then lets the calls in progress finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      2 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10, // Every open connection may hold this much.
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if server.Shutdown(ctx) != nil {
		return server.Close()
	}
	return nil
}

func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if check != nil {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}

func listModels(service *serving.Service) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, service.Models()) }
}

func refuse(w http.ResponseWriter, status int, reason string) {
	reply(w, status, map[string]string{"error": reason})
}

func reply(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // It fails only when the caller has gone.
}

// Package web serves models over HTTP: predictions, the Open Inference Protocol, health, Prometheus
// metrics, and one page for trying pictures by hand. It also takes a learner's events.
package web

import (
	"cmp"
	"crypto/tls"
	"embed"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cnn/cnn/infer/serving"
)

//go:embed page
var page embed.FS

// Config says who may call, when the server is ready, and how it stops.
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
	// Ready answers /readyz and /v2/health/ready: whether calls may be sent here. If nil, they may until the server drains.
	Ready func() error
	// KafkaReady answers /readyz/kafka, if set. It is apart from Ready, or an outage of Kafka would take
	// every server from its load balancer.
	KafkaReady func() error
	// Metrics answers /metrics, if set. [Handler] takes its service's by default.
	Metrics *prometheus.Registry

	// These are for [Config.Serve].
	DrainDelay   time.Duration
	DrainTimeout time.Duration // DefaultDrainTimeout if zero
	Log          *slog.Logger
}

// Handler returns the HTTP interface to a service.
func Handler(service *serving.Service, config Config) http.Handler {
	mux := http.NewServeMux()
	for route, file := range map[string]string{"{$}": "index.html", "page.js": "page.js", "page.css": "page.css"} {
		mux.HandleFunc("GET /"+route, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, page, "page/"+file) })
	}
	config.Metrics = cmp.Or(config.Metrics, service.Metrics().Registry)
	mux.Handle("GET /v1/models", config.guard(listModels(service)))
	mux.Handle("POST /v1/predict", config.guard(bounded(predictor{service}.ServeHTTP)))
	v2{service, config}.register(mux)
	return config.finish(mux)
}

// finish adds what every interface has: the probes, the metrics, and the defences against other sites' pages.
func (c Config) finish(mux *http.ServeMux) http.Handler {
	c.addStatus(mux)
	protected := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src blob: data:; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		protected.ServeHTTP(w, r)
	})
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

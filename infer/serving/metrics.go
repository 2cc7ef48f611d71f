package serving

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	dto "github.com/prometheus/client_model/go"
)

// Metrics counts what a service has delivered, for Prometheus.
type Metrics struct {
	// Registry holds these metrics and the process's. Each way in adds its own.
	Registry *prometheus.Registry

	predictions, labels, unfamiliar, errors, reloads *prometheus.CounterVec
	latency                                          *prometheus.HistogramVec
	versions                                         *prometheus.GaugeVec
}

// NewRegistry returns a registry with the usual metrics of the process and of Go.
func NewRegistry() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewGoCollector())
	return registry
}

func newMetrics() *Metrics {
	registry := NewRegistry()
	add := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return add.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		Registry:    registry,
		predictions: counter("cnn_predictions_total", "Predictions delivered.", "model", "label"),
		labels:      counter("cnn_labels_total", "Labels that multi-label models gave.", "model", "label"),
		unfamiliar:  counter("cnn_unfamiliar_total", "Predictions delivered for pictures unlike the training images.", "model"),
		errors:      counter("cnn_errors_total", "Requests answered with an error.", "via"),
		reloads:     counter("cnn_model_reloads_total", "Replaced model files, by whether they were taken.", "model", "result"),
		versions: add.NewGaugeVec(prometheus.GaugeOpts{
			Name: "cnn_model_info", Help: "The models being served.",
		}, []string{"model", "version"}),
		latency: add.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "cnn_latency_seconds",
			Help:    "Time from a record's timestamp, or an HTTP request's arrival, to its delivered answer.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60, 600},
		}, []string{"via"}),
	}
}

// Delivered counts answers once they cannot be taken back. via names the way in, such as "kafka", and
// asked says when a request was made.
func (m *Metrics) Delivered(via string, answers []Answer, asked func(request int) time.Time) {
	latency, errors, now := m.latency.WithLabelValues(via), m.errors.WithLabelValues(via), time.Now()
	for i := range answers {
		answer := &answers[i]
		latency.Observe(max(now.Sub(asked(answer.Request)).Seconds(), 0))
		if answer.Error != "" {
			errors.Inc()
		} else {
			m.count(answer)
		}
	}
}

// count adds an answer once to the predictions, under its first verdict, and under each to the labels.
func (m *Metrics) count(answer *Answer) {
	add := func(counters *prometheus.CounterVec, label string) {
		if count, err := counters.GetMetricWithLabelValues(answer.Model, label); err == nil {
			count.Inc() // Prometheus refuses a label that is not UTF-8.
		}
	}
	if answer.Unfamiliar != nil {
		if count := m.unfamiliar.WithLabelValues(answer.Model); *answer.Unfamiliar { // Asking makes the series, at 0.
			count.Inc()
		}
	}
	first := true
	for label := range answer.Verdicts() {
		if first {
			add(m.predictions, label)
		}
		if first = false; answer.Labels != nil {
			add(m.labels, label)
		}
	}
}

// counts reads back the predictions delivered, by model and then by label.
func (m *Metrics) counts() map[string]map[string]int64 {
	series := make(chan prometheus.Metric)
	go func() {
		defer close(series)
		m.predictions.Collect(series)
	}()
	counts := map[string]map[string]int64{}
	for metric := range series {
		var sample dto.Metric
		if metric.Write(&sample) != nil {
			continue
		}
		label, model := sample.GetLabel()[0].GetValue(), sample.GetLabel()[1].GetValue() // sorted by name
		if counts[model] == nil {
			counts[model] = map[string]int64{}
		}
		counts[model][label] = int64(sample.GetCounter().GetValue())
	}
	return counts
}

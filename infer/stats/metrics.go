package stats

import (
	"cmp"
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cnn/cnn/internal/kafka"
)

type metrics struct {
	kafka              kafka.Monitor
	active, watermark  prometheus.Gauge
	records, summaries *prometheus.CounterVec
}

func newMetrics(registry *prometheus.Registry) (*metrics, error) {
	m := &metrics{
		active: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "cnn_stats_active", Help: "1 in the process that summarises, 0 in one that stands by.",
		}),
		watermark: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "cnn_stats_watermark_timestamp_seconds", Help: "How far time has come: windows close as it passes them.",
		}),
		records: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cnn_stats_records_total", Help: "Predictions read, by whether they were counted or why not.",
		}, []string{"result"}),
		summaries: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cnn_stats_summaries_total", Help: "Summaries, by whether their topic took them.",
		}, []string{"result"}),
	}
	m.count(tally{}) // A series that starts at 0 shows its first rise.
	m.summaries.WithLabelValues("written")
	m.summaries.WithLabelValues("refused")
	registry = cmp.Or(registry, prometheus.NewRegistry())
	return m, errors.Join(registry.Register(&m.kafka), registry.Register(m.active), registry.Register(m.watermark),
		registry.Register(m.records), registry.Register(m.summaries))
}

func (m *metrics) count(t tally) {
	for result, count := range map[string]int{"counted": t.counted, "late": t.late, "malformed": t.malformed, "future": t.future} {
		m.records.WithLabelValues(result).Add(float64(count))
	}
}

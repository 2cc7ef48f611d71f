package learn

import (
	"cmp"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	building   prometheus.Gauge
	builds     *prometheus.CounterVec
	promotions prometheus.Counter
}

// register makes the metrics of a learner whose folder is open.
func (l *Learner) register() error {
	gauge := func(name, help string, value func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	l.metrics = metrics{
		building: prometheus.NewGauge(prometheus.GaugeOpts{Name: "cnn_learn_building", Help: "1 during a build."}),
		builds: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cnn_learn_builds_total", Help: "Candidates, by whether they were built or failed.",
		}, []string{"kind", "result"}),
		promotions: prometheus.NewCounter(prometheus.CounterOpts{Name: "cnn_learn_promotions_total", Help: "Builds that became the best."}),
	}
	for _, kind := range l.config.offered { // A series that starts at 0 shows its first rise.
		l.metrics.builds.WithLabelValues(string(kind), "built")
		l.metrics.builds.WithLabelValues(string(kind), "failed")
	}
	registry := cmp.Or(l.config.Metrics, prometheus.NewRegistry())
	return errors.Join(
		registry.Register(l.metrics.building), registry.Register(l.metrics.builds), registry.Register(l.metrics.promotions),
		registry.Register(gauge("cnn_learn_images", "Images stored.", l.store.count)),
		registry.Register(gauge("cnn_learn_new_images", "Images that are new or corrected since every kind was last built.",
			func() int { return int(l.fresh.Load()) })))
}

package stream

import (
	"context"
	"errors"
	"log/slog"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
)

// metrics are those that only Kafka has.
type metrics struct {
	lag                         *prometheus.GaugeVec
	expired, retried, unwritten prometheus.Counter
}

func newMetrics(registry *prometheus.Registry) (*metrics, error) {
	m := &metrics{
		lag: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "cnn_lag_records", Help: "Records left in a partition at its last commit.",
		}, []string{"partition"}),
		expired: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cnn_expired_records_total", Help: "Records that the broker deleted before they were read.",
		}),
		retried: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cnn_retried_batches_total", Help: "Batches that were not committed, and so are read again.",
		}),
		unwritten: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cnn_unwritten_errors_total", Help: "Errors that went to the log because the errors topic refuses them.",
		}),
	}
	return m, errors.Join(registry.Register(m.lag), registry.Register(m.expired), registry.Register(m.retried),
		registry.Register(m.unwritten))
}

// committed notes a batch's lag, and any records that expired between it and the commit before.
func (m *metrics) committed(fetches kgo.Fetches, before map[int32]kgo.EpochOffset, log *slog.Logger) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		first, last := p.Records[0].Offset, p.Records[len(p.Records)-1].Offset
		m.lag.WithLabelValues(strconv.Itoa(int(p.Partition))).Set(float64(max(p.HighWatermark-last-1, 0)))
		// Transactions and compaction leave gaps too, but those lie inside the log.
		if commit, found := before[p.Partition]; found && commit.Offset >= 0 {
			if expired := min(first, p.LogStartOffset) - commit.Offset; expired > 0 {
				m.expired.Add(float64(expired))
				log.Warn("the broker deleted images before they were read; raise the topic's retention or add servers",
					"topic", p.Topic, "partition", p.Partition, "expired", expired)
			}
		}
		delete(before, p.Partition) // A partition may come twice in one poll.
	})
}

// forget drops the lag of partitions that have gone to another server.
func (m *metrics) forget(_ context.Context, _ *kgo.Client, revoked map[string][]int32) {
	for _, partitions := range revoked {
		for _, partition := range partitions {
			m.lag.DeleteLabelValues(strconv.Itoa(int(partition)))
		}
	}
}

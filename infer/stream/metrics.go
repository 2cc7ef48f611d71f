package stream

import (
	"cmp"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

// metrics are those that only Kafka has.
type metrics struct {
	kafka                       kafka.Monitor
	expired, retried, unwritten prometheus.Counter
}

func newMetrics(registry *prometheus.Registry) (*metrics, error) {
	m := &metrics{
		expired: newExpiredCounter(),
		retried: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cnn_retried_batches_total", Help: "Batches that were not committed, and so are read again.",
		}),
		unwritten: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "cnn_unwritten_errors_total", Help: "Errors that went to the log because the errors topic refuses them.",
		}),
	}
	return m, errors.Join(registry.Register(&m.kafka), registry.Register(m.expired), registry.Register(m.retried),
		registry.Register(m.unwritten))
}

func newExpiredCounter() prometheus.Counter {
	return prometheus.NewCounter(prometheus.CounterOpts{
		Name: "cnn_expired_records_total", Help: "Records that the broker deleted before they were read.",
	})
}

// committed notes any records that expired between a batch and the commit before.
func (m *metrics) committed(fetches kgo.Fetches, before map[int32]kgo.EpochOffset, log *slog.Logger) {
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if len(p.Records) == 0 {
			return
		}
		// Transactions and compaction leave gaps too, but those lie inside the log.
		if commit, found := before[p.Partition]; found && commit.Offset >= 0 {
			if expired := min(p.Records[0].Offset, p.LogStartOffset) - commit.Offset; expired > 0 {
				m.expired.Add(float64(expired))
				log.Warn("the broker deleted images before they were read; raise the topic's retention or add servers",
					"topic", p.Topic, "partition", p.Partition, "expired", expired)
			}
		}
		delete(before, p.Partition) // A partition may come twice in one poll.
	})
}

// intakeMetrics are those of a learner's side of Kafka.
type intakeMetrics struct {
	kafka   kafka.Monitor
	records *prometheus.CounterVec
	expired prometheus.Counter
}

func newIntakeMetrics(config IntakeConfig) (*intakeMetrics, error) {
	m := &intakeMetrics{
		records: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "cnn_learn_records_total", Help: "Events and training images read, by whether they were taken.",
		}, []string{"topic", "result"}),
		expired: newExpiredCounter(),
	}
	m.count(config.Events, 0, 0) // A series that starts at 0 shows its first rise.
	m.count(config.Training, 0, 0)
	registry := cmp.Or(config.Metrics, prometheus.NewRegistry())
	return m, errors.Join(registry.Register(&m.kafka), registry.Register(m.records), registry.Register(m.expired))
}

func (m *intakeMetrics) count(topic string, read, refused int) {
	m.records.WithLabelValues(topic, "taken").Add(float64(read - refused))
	m.records.WithLabelValues(topic, "refused").Add(float64(refused))
}

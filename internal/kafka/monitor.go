package kafka

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/offsets"
)

const (
	monitorInterval = 2 * time.Second
	lagTimeout      = 5 * time.Second
)

// ErrNotConnected is why a consumer is not ready while it is out of touch with the cluster or its group.
var ErrNotConnected = errors.New("not connected to Kafka")

var (
	upMetric  = prometheus.NewDesc("cnn_kafka_up", "1 while Kafka answers.", nil, nil)
	lagMetric = prometheus.NewDesc("cnn_lag_records", "Records beyond the group's commit, in each partition that no other member holds.",
		[]string{"topic", "partition"}, nil)
)

// Monitor reports outages, which a consumer sits out in silence, and a group's lag. It asks the cluster
// and not the consumer, so the lag goes on growing while that is stuck, failing or yet to start.
// Its zero value is ready to be registered with Prometheus.
type Monitor struct {
	up    atomic.Bool
	mutex sync.Mutex
	lags  map[string]map[int32]int64 // by topic and partition
}

// Monitored is a consumer that has just reached its cluster.
type Monitored struct {
	Client   *kgo.Client // any but the member's own
	Ping     func(context.Context, *kgo.Client) error
	Member   *Member
	Topics   []string
	Position func(kadm.Offset) int64 // how far a commit says that reading has come; its offset if nil
	Log      *slog.Logger
}

// Start watches until stop is called.
func (m *Monitor) Start(ctx context.Context, of Monitored) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	m.up.Store(true)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		reader := offsets.NewReader(of.Client)
		defer reader.Close()
		for live := true; live; live = Pause(ctx, monitorInterval) {
			if m.ping(ctx, of) {
				m.measure(ctx, of, reader)
			}
		}
	})
	return func() {
		cancel()
		watcher.Wait()
		m.up.Store(false)
	}
}

// Up reports whether the cluster answered when it was last asked.
func (m *Monitor) Up() bool { return m.up.Load() }

func (m *Monitor) ping(ctx context.Context, of Monitored) (up bool) {
	err := of.Ping(ctx, of.Client)
	switch up = err == nil; {
	case ctx.Err() != nil || m.up.Swap(up) == up:
	case up:
		of.Log.Info("Kafka is back")
	default:
		of.Log.Warn("lost Kafka; waiting for it", "error", err)
	}
	return up
}

// measure leaves a partition's lag as it was if the cluster cannot tell it now. It leaves out those that
// other members hold, so that the members' figures add up.
func (m *Monitor) measure(ctx context.Context, of Monitored, reader *offsets.Reader) {
	ctx, cancel := context.WithTimeout(ctx, lagTimeout)
	defer cancel()
	commits, err := reader.Committed(ctx, of.Member.Group)
	if err != nil {
		return
	}
	others := reader.HeldByOthers(ctx, of.Member.Group, of.Member.Instance)
	admin := kadm.NewClient(of.Client)
	starts, _ := admin.ListStartOffsets(ctx, of.Topics...)
	ends, err := admin.ListEndOffsets(ctx, of.Topics...)

	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.lags == nil {
		m.lags = map[string]map[int32]int64{}
	}
	for topic, lags := range m.lags {
		for partition := range lags {
			if _, exists := ends[topic][partition]; !exists && err == nil || others.Lookup(topic, partition) {
				delete(lags, partition)
			}
		}
	}
	ends.Each(func(end kadm.ListedOffset) {
		start, listed := starts.Lookup(end.Topic, end.Partition)
		if !listed || start.Err != nil || end.Err != nil || others.Lookup(end.Topic, end.Partition) {
			return
		}
		commit := commits[end.Topic][end.Partition].Offset
		if of.Position != nil {
			commit.At = of.Position(commit)
		}
		if m.lags[end.Topic] == nil {
			m.lags[end.Topic] = map[int32]int64{}
		}
		m.lags[end.Topic][end.Partition] = max(end.Offset-max(start.Offset, commit.At), 0)
	})
}

// Describe implements [prometheus.Collector].
func (m *Monitor) Describe(to chan<- *prometheus.Desc) {
	to <- upMetric
	to <- lagMetric
}

// Collect implements [prometheus.Collector].
func (m *Monitor) Collect(to chan<- prometheus.Metric) {
	up := 0.0
	if m.Up() {
		up = 1
	}
	to <- prometheus.MustNewConstMetric(upMetric, prometheus.GaugeValue, up)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for topic, lags := range m.lags {
		for partition, lag := range lags {
			to <- prometheus.MustNewConstMetric(lagMetric, prometheus.GaugeValue, float64(lag), topic, strconv.Itoa(int(partition)))
		}
	}
}

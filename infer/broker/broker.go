// Package broker is a single-node Kafka broker inside the program, so that images can be streamed
// with nothing else installed. Any Kafka client can use it, and it keeps its topics on disk.
//
// It is franz-go's kfake, which was built for tests, with a lock, crash repair and a bound on its
// size added. It has no replication and no authentication: production belongs on a real cluster.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/limit"
)

const (
	// DefaultAddr is where clients look for a broker unless told otherwise.
	DefaultAddr = "127.0.0.1:9092"
	// DefaultPartitions is the number of partitions of a new topic.
	DefaultPartitions = 12
	// ClusterID tells clients that they are talking to this broker.
	ClusterID = "cnn-embedded"
)

// ErrInUse means that another broker holds the folder.
var ErrInUse = errors.New("another broker is using this folder")

// Config says where a broker listens and keeps its topics.
type Config struct {
	Addr string       // DefaultAddr if empty; port 0 picks a free one
	Dir  string       // required, and created if missing
	Log  *slog.Logger // silent if nil
}

// Broker is a running broker.
type Broker struct {
	addr    string
	cluster *kfake.Cluster
	admin   *kadm.Client
	close   func() error
}

// Start opens the folder, repairs it if its last broker crashed, and listens until Close.
func Start(ctx context.Context, config Config) (_ *Broker, err error) {
	if config.Dir == "" {
		return nil, errors.New("the broker needs a folder for its topics")
	}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	lock, err := lockFolder(config.Dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", config.Dir, err)
	}
	defer func() {
		if err != nil {
			_ = lock.Close()
		}
	}()
	listener, err := listen(ctx, cmp.Or(config.Addr, DefaultAddr))
	if err != nil {
		return nil, err
	}

	// This file outlives a broker only when that broker was killed.
	running := filepath.Join(config.Dir, "running")
	if _, statErr := os.Stat(running); statErr == nil {
		log.Info("the broker was not closed last time; recovering its topics", "dir", config.Dir)
		err = repair(ctx, config.Dir, log)
	} else {
		err = os.WriteFile(running, nil, 0o600)
	}
	var b *Broker
	if err == nil {
		b, err = open(config.Dir, listener, log)
	}
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("opening the broker's folder %s: %w", config.Dir, err)
	}

	trimming, stopTrimming := context.WithCancel(context.WithoutCancel(ctx))
	var trimmer sync.WaitGroup
	trimmer.Go(func() { b.keepTrimmed(trimming, log) })
	b.close = sync.OnceValue(func() error {
		stopTrimming()
		trimmer.Wait()
		b.stop()
		return errors.Join(os.Remove(running), lock.Close())
	})
	return b, nil
}

// Addr is the HOST:PORT that clients connect to.
func (b *Broker) Addr() string { return b.addr }

// Close saves the broker's state and releases its port and folder.
func (b *Broker) Close() error { return b.close() }

func lockFolder(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, ErrInUse)
	}
	return lock, nil
}

// open runs kfake on the listener, with a client of its own for housekeeping.
func open(dir string, listener namedListener, log *slog.Logger) (*Broker, error) {
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(filepath.Join(dir, "log")),
		kfake.ClusterID(ClusterID),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(DefaultPartitions),
		kfake.WithLogger(kfakeLogger{log}),
		kfake.BrokerConfigs(map[string]string{
			"message.max.bytes":         strconv.Itoa(limit.RecordBytes),
			"log.segment.bytes":         strconv.Itoa(segmentBytes),
			"log.retention.ms":          "-1",      // An unanswered image never expires,
			"offsets.retention.minutes": "5256000", // and a long pause does not answer the rest again.
		}),
	)
	if err != nil {
		return nil, err
	}
	// The broker's advertised name need not resolve on its own host, so dial the socket itself.
	client, err := kgo.NewClient(kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, listener.Listener.Addr().String())
	}))
	if err != nil {
		cluster.Close()
		return nil, err
	}
	return &Broker{addr: listener.name, cluster: cluster, admin: kadm.NewClient(client)}, nil
}

func (b *Broker) stop() {
	b.admin.Close()
	b.cluster.Close()
}

// kfakeLogger passes on kfake's errors and warnings, such as a full disk.
type kfakeLogger struct{ log *slog.Logger }

func (l kfakeLogger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level <= kfake.LogLevelWarn {
		l.log.Warn("broker", "problem", fmt.Sprintf(format, args...))
	}
}

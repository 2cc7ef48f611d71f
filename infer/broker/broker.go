// Package broker is a single-node Kafka broker inside the program, so that images can be streamed
// with nothing else installed. Any Kafka client can use it, and it keeps its topics on disk.
//
// It is franz-go's kfake, which was built for tests, with a lock, crash repair, checks on requests and
// a bound on its size added. It has no replication and no authentication: production belongs on a
// real cluster.
package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

const (
	// DefaultAddr is where clients look for a broker unless told otherwise.
	DefaultAddr = "127.0.0.1:9092"
	// DefaultPartitions is the number of partitions of a new topic.
	DefaultPartitions = 12
)

// ErrInUse means that another broker holds the folder.
var ErrInUse = errors.New("another broker is using this folder")

// Config says where a broker listens and keeps its topics.
type Config struct {
	Addr string       // DefaultAddr if empty; port 0 picks a free one
	Dir  string       // cnn/broker in the user's cache folder if empty; created if missing; other files in it are left alone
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
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("no folder for the embedded broker: %w; name one", err)
		}
		config.Dir = filepath.Join(cache, "cnn", "broker")
	}
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	folder, err := openFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = folder.lock.Close()
		}
	}()
	listener, err := listen(ctx, cmp.Or(config.Addr, DefaultAddr), log)
	if err != nil {
		return nil, err
	}

	if err = folder.setStatus(""); err == nil && folder.crashed {
		log.Info("the broker was not closed last time; recovering its topics", "dir", config.Dir)
		err = repair(ctx, folder.path, log)
	}
	var b *Broker
	if err == nil {
		b, err = open(folder.path, listener, log)
	}
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("opening the broker's folder %s: %w", config.Dir, err)
	}

	log.Info("started the embedded broker", "addr", b.addr, "dir", config.Dir)
	if addr, err := netip.ParseAddrPort(b.addr); err != nil || !addr.Addr().IsLoopback() {
		log.Warn("the embedded broker has no login: whoever can reach it can read and write every topic")
	}

	trimming, stopTrimming := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	background.Go(func() { newTrimmer(b, log).run(trimming) })
	b.close = sync.OnceValue(func() error {
		stopTrimming()
		background.Wait()
		b.stop()
		return errors.Join(folder.setStatus("closed\n"), folder.lock.Close())
	})
	return b, nil
}

// Addr is the HOST:PORT that clients connect to.
func (b *Broker) Addr() string { return b.addr }

// Close saves the broker's state and releases its port and folder.
func (b *Broker) Close() error { return b.close() }

// open runs kfake on the listener, with a client of its own for housekeeping.
func open(dir string, listener namedListener, log *slog.Logger) (*Broker, error) {
	never := strconv.FormatInt((100 * 365 * 24 * time.Hour).Milliseconds(), 10)
	// Produce v13 names topics by id, and kfake panics on one that holds two deleted topics.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 12)
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.MaxVersions(versions),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(dir),
		kfake.ClusterID(kafka.EmbeddedID),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(DefaultPartitions),
		kfake.WithLogger(kfakeLogger{log}),
		kfake.BrokerConfigs(map[string]string{
			"message.max.bytes":         strconv.Itoa(limit.RecordBytes),
			"log.segment.bytes":         strconv.Itoa(segmentBytes),
			"log.cleaner.backoff.ms":    never,     // The trimmer applies retention instead.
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

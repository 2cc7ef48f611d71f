package stream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/kafka"
)

const watchInterval = time.Second

var errTopicDeleted = errors.New("was deleted")

// topicWatch notices that a topic has been deleted, whether or not it was made again. A client would
// wait in silence for the old one, so whoever uses it must start again with a new client.
type topicWatch struct {
	admin *kgo.Client
	mutex sync.Mutex
	ids   map[string]kadm.TopicID
}

func newTopicWatch(admin *kgo.Client) *topicWatch {
	return &topicWatch{admin: admin, ids: map[string]kadm.TopicID{}}
}

// during runs work. If a watched topic is deleted meanwhile, that ends work's context and is the error.
func (w *topicWatch) during(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		for kafka.Pause(ctx, watchInterval) {
			if err := w.check(ctx); err != nil {
				cancel(err)
				return
			}
		}
	})
	err := work(ctx)
	if cause := context.Cause(ctx); errors.Is(cause, errTopicDeleted) {
		return cause
	}
	return err
}

// ensure is [Cluster.EnsureTopic] for a topic that is then watched.
func (w *topicWatch) ensure(ctx context.Context, cluster Cluster, topic string, contents Contents) error {
	id, err := cluster.ensureTopic(ctx, w.admin, topic, contents)
	if err != nil {
		return err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if old, known := w.ids[topic]; known && old != id {
		w.forget(topic)
	}
	w.ids[topic] = id
	return nil
}

// forget, under the mutex, keeps the client from writing to a deleted topic. It must not be called for
// one that still exists: the client would reuse sequence numbers, and the broker drop those records as repeats.
func (w *topicWatch) forget(topic string) {
	w.admin.PurgeTopicsFromClient(topic)
	delete(w.ids, topic)
}

func (w *topicWatch) check(ctx context.Context) error {
	w.mutex.Lock()
	ids := maps.Clone(w.ids)
	w.mutex.Unlock()
	if len(ids) == 0 { // Kafka would describe every topic.
		return nil
	}
	metadata, _ := kadm.NewClient(w.admin).Metadata(ctx, slices.Collect(maps.Keys(ids))...) // An outage deletes nothing.
	for name, topic := range metadata.Topics {
		if errors.Is(topic.Err, kerr.UnknownTopicOrPartition) || topic.Err == nil && topic.ID != ids[name] {
			w.mutex.Lock()
			w.forget(name) // It may not come back, and must not end every later session too.
			w.mutex.Unlock()
			return fmt.Errorf("topic %s %w", name, errTopicDeleted)
		}
	}
	return nil
}

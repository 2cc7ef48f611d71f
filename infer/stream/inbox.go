package stream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
)

// inbox picks the answers to a sender's images out of everyone's. It matches them by source, since ids
// repeat. A nil inbox expects nothing.
type inbox struct {
	reader  *kgo.Client
	reading map[string]int // how many partitions of each topic of answers
	topic   string         // the images' topic
	arrived chan struct{}  // signals that awaited has gained an answer

	registry *registry.Client
	unread   atomic.Pointer[error] // why the last record that needs the registry could not be read, if it could not

	mutex   sync.Mutex
	awaited map[serving.Source][]serving.Answer
	// An answer can overtake the broker's receipt for its image. So one that lies beyond the last
	// receipt from its partition is kept while any image is in flight.
	early    map[serving.Source][]serving.Answer
	received map[int32]int64 // by partition, the offset after the last receipt
	inFlight int
	sweepAt  int // the size of early at which to drop what has turned out to be others'
}

// openInbox reads the answers from the topics' present ends, so it must come before any image is sent.
func openInbox(ctx context.Context, config SendConfig, client *kgo.Client) (*inbox, error) {
	topics := []string{config.Topics.Predictions, config.Topics.Errors}
	for _, topic := range topics {
		if err := config.Cluster.EnsureTopic(ctx, client, topic, Results); err != nil {
			return nil, err
		}
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topics...)
	if err = cmp.Or(err, ends.Error()); err != nil {
		return nil, fmt.Errorf("finding the end of %s: %w", topics[0], err)
	}
	reader, err := config.Cluster.Connect(ctx, kgo.ConsumePartitions(ends.KOffsets()))
	if err != nil {
		return nil, err
	}
	reading := map[string]int{}
	for topic, partitions := range ends {
		reading[topic] = len(partitions)
	}
	return &inbox{
		reader: reader, reading: reading, topic: config.Topics.Images, arrived: make(chan struct{}, 1), received: map[int32]int64{},
		awaited: map[serving.Source][]serving.Answer{}, early: map[serving.Source][]serving.Answer{}, registry: config.Registry,
	}, nil
}

// expect notes that an image is about to be produced.
func (in *inbox) expect() {
	if in != nil {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		in.inFlight++
	}
}

// stored notes an image's receipt.
func (in *inbox) stored(source serving.Source, accepted bool) {
	if in == nil {
		return
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if accepted {
		in.awaited[source], in.received[source.Partition] = in.early[source], source.Offset+1
	}
	in.inFlight--
	if in.inFlight == 0 {
		clear(in.early)
	} else if len(in.early) > in.sweepAt {
		maps.DeleteFunc(in.early, func(s serving.Source, _ []serving.Answer) bool { return s.Offset < in.received[s.Partition] })
		in.sweepAt = 2*len(in.early) + 1024
	}
}

// collect files answers until ctx ends.
func (in *inbox) collect(ctx context.Context) error {
	defer in.reader.Close()
	ctx, cancel := context.WithCancel(ctx)
	var follower sync.WaitGroup
	defer follower.Wait()
	defer cancel()
	follower.Go(func() { in.followPartitions(ctx) })
	for {
		fetches := in.reader.PollFetches(ctx)
		log := slog.New(slog.DiscardHandler) // An answer that stays out of reach is reported as missing.
		if err := cmp.Or(ctx.Err(), checkFetches(pauseFailed(in.reader, fetches, log), log)); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			var answer serving.Answer
			if !isUnrouted(record) && json.Unmarshal(in.textOf(ctx, record), &answer) == nil && answer.Source.Topic == in.topic {
				in.file(answer)
			}
		}
	}
}

// textOf gives an answer's JSON, or nil. It waits for a registry that is down.
func (in *inbox) textOf(ctx context.Context, record *kgo.Record) []byte {
	for waited := false; ; waited = true {
		text, err := in.registry.PredictionJSON(ctx, record)
		if err != nil {
			in.unread.Store(&err)
		} else if waited {
			in.unread.Store(nil)
		}
		if err == nil || isRecordsFault(err) || !kafka.Pause(ctx, time.Second) {
			return text
		}
	}
}

// followPartitions reads added partitions from their start. A client that was given its partitions takes no others.
func (in *inbox) followPartitions(ctx context.Context) {
	for kafka.Pause(ctx, metadataInterval) {
		topics, _ := kadm.NewClient(in.reader).ListTopics(ctx, slices.Collect(maps.Keys(in.reading))...) // It is asked again soon.
		for name, topic := range topics {
			for ; in.reading[name] < len(topic.Partitions); in.reading[name]++ {
				in.reader.AddConsumePartitions(map[string]map[int32]kgo.Offset{name: {int32(in.reading[name]): kgo.NewOffset().AtStart()}})
			}
		}
	}
}

func (in *inbox) file(answer serving.Answer) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if answers, ours := in.awaited[answer.Source]; ours {
		in.awaited[answer.Source] = append(answers, answer)
		select {
		case in.arrived <- struct{}{}:
		default:
		}
	} else if in.inFlight > 0 {
		in.early[answer.Source] = append(in.early[answer.Source], answer)
	}
}

// await returns the answers to one image, unless none of the sender's images is answered for too long.
func (in *inbox) await(ctx context.Context, source serving.Source, timeout time.Duration) ([]serving.Answer, error) {
	for {
		if answers := in.take(source); answers != nil {
			return answers, nil
		}
		select {
		case <-in.arrived:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(timeout):
			return nil, ErrNoAnswer
		}
	}
}

// take returns an image's answers if they are all there, less any that were delivered twice.
func (in *inbox) take(source serving.Source) (distinct []serving.Answer) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for _, answer := range in.awaited[source] {
		if slices.ContainsFunc(distinct, func(a serving.Answer) bool { return a.Model == answer.Model }) {
			continue
		}
		distinct = append(distinct, answer)
		if len(distinct) >= answer.Answers {
			delete(in.awaited, source)
			return distinct
		}
	}
	return nil
}

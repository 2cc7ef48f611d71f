package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/kafka"
	"github.com/cnn/cnn/internal/limit"
)

// Stretch is the records of a topic that are stamped from one time until before another. A zero time sets no bound.
type Stretch struct {
	Topic       string
	From, Until time.Time
}

// ParseStretch reads TOPIC, TOPIC@FROM or TOPIC@FROM..UNTIL. Either time may be left out, and is as in
// [ParseStart]. An age counts back from now, which is also when the stretch ends at the latest.
func ParseStretch(text string, now time.Time) (Stretch, error) {
	topic, times, _ := strings.Cut(text, "@")
	fromText, untilText, _ := strings.Cut(times, "..")
	from, errFrom := parseStart(cmp.Or(fromText, "earliest"), now)
	until, errUntil := parseStart(cmp.Or(untilText, "latest"), now)
	if until.Latest || until.Time.After(now) {
		until.Time = now
	}
	switch err := cmp.Or(errFrom, errUntil); {
	case err != nil:
		return Stretch{}, err
	case topic == "":
		return Stretch{}, errors.New("it names no topic")
	case from.Latest || !from.Time.Before(until.Time):
		return Stretch{}, errors.New("it must begin before it ends, and in the past; the earlier time comes first, as in infer@2h..1h")
	}
	return Stretch{topic, from.Time, until.Time}, nil
}

// SampleConfig says which images [ReadSample] takes.
type SampleConfig struct {
	Cluster Cluster
	Records Records // how they hold their images
	Stretch
	Images   int    // from a stretch with more it takes up to twice as many, evenly spaced; all if zero
	Dir      string // for the temporary file of the images; the system's if empty
	Progress func(done, total int)
}

// Sample is images from a topic, which lie in a temporary file until it is closed.
type Sample struct {
	// Images has the one class "unlabelled", and is nil if the stretch is empty. A record that holds no
	// image is among them, and is skipped with the reason when the set is prepared.
	Images *data.Set
	// Partial means that the images filled the most room that a sample may take, and later ones were not read.
	Partial bool
	file    *os.File
}

// Close frees the file.
func (s *Sample) Close() error {
	err := s.file.Close()
	_ = os.Remove(s.file.Name()) // On most systems it has gone already.
	return err
}

// ReadSample reads images from a stretch of a topic, the same ones each time. It joins no group, commits
// nothing and creates no topic.
func ReadSample(ctx context.Context, config SampleConfig) (_ *Sample, err error) {
	config.Topic = config.Cluster.Prefix + config.Topic
	// It skips from record to record, so most of a large fetch would be thrown away.
	client, err := config.Cluster.Connect(ctx, kgo.KeepControlRecords(), kgo.FetchMaxPartitionBytes(512<<10), kgo.FetchMaxWait(50*time.Millisecond))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	s := sampler{SampleConfig: config, client: client}
	if err := s.findOffsets(ctx); err != nil {
		return nil, fmt.Errorf("the topic %s: %w", config.Topic, err)
	}
	if s.file, err = os.CreateTemp(config.Dir, "cnn-sample-*"); err != nil {
		return nil, fmt.Errorf("no room for the images of %s: %w", config.Topic, err)
	}
	_ = os.Remove(s.file.Name()) // Where an open file can lose its name, not even a kill leaves it behind.
	sample := &Sample{file: s.file}
	if err = s.read(ctx); err == nil && len(s.examples) > 0 {
		slices.SortFunc(s.examples, func(a, b data.Example) int { return strings.Compare(a.Name, b.Name) })
		sample.Images, err = data.New(s.examples)
	}
	if err != nil {
		return nil, errors.Join(err, sample.Close())
	}
	sample.Partial = len(s.next) > 0
	return sample, nil
}

// sampler takes the first record at or after each multiple of a stride. That is a power of two, so a few
// records that arrive late do not change which others are taken.
type sampler struct {
	SampleConfig
	client    *kgo.Client
	next, end map[int32]int64 // of the partitions that are not done
	stride    int64
	expected  int

	file     *os.File
	used     int64
	examples []data.Example
}

func (s *sampler) findOffsets(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
	defer cancel()
	admin := kadm.NewClient(s.client)
	committed, err := admin.ListCommittedOffsets(ctx, s.Topic)
	if err = cmp.Or(err, committed.Error()); err != nil {
		return err
	}
	firsts, errFirst := admin.ListOffsetsAfterMilli(ctx, max(s.From.UnixMilli(), 0), s.Topic)
	ends, errEnd := committed, error(nil)
	if !s.Until.IsZero() {
		ends, errEnd = admin.ListOffsetsAfterMilli(ctx, max(s.Until.UnixMilli(), 0), s.Topic)
	}
	if err := cmp.Or(errFirst, errEnd, firsts.Error(), ends.Error()); err != nil {
		return err
	}
	var records int64
	s.next, s.end, s.stride = map[int32]int64{}, map[int32]int64{}, 1
	for partition, last := range committed[s.Topic] {
		if first, end := firsts[s.Topic][partition].Offset, min(ends[s.Topic][partition].Offset, last.Offset); first < end {
			s.next[partition], s.end[partition], records = first, end, records+end-first
		}
	}
	for s.Images > 0 && records/s.stride > 2*int64(s.Images) {
		s.stride *= 2
	}
	s.expected = int(records / s.stride)
	return nil
}

func (s *sampler) read(ctx context.Context) error {
	starts := map[int32]kgo.Offset{}
	for partition, offset := range s.next {
		starts[partition] = kgo.NewOffset().At(offset)
	}
	s.client.AddConsumePartitions(map[string]map[int32]kgo.Offset{s.Topic: starts})
	for len(s.next) > 0 && s.used < limit.SampleBytes {
		waiting, cancel := context.WithTimeout(ctx, kafka.RequestTimeout)
		fetches := s.client.PollFetches(waiting)
		stalled := waiting.Err() != nil
		cancel()
		if err := cmp.Or(ctx.Err(), checkFetches(fetches, slog.New(slog.DiscardHandler))); err != nil {
			return err
		}
		if stalled && fetches.NumRecords() == 0 {
			return fmt.Errorf("reading %s: no record came in %v, with %d partitions yet to be read", s.Topic, kafka.RequestTimeout, len(s.next))
		}
		if err := s.store(ctx, s.pick(fetches)); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(len(s.examples), max(s.expected, len(s.examples)))
		}
	}
	return nil
}

// pick gives the records that are wanted, and moves each partition on to its next.
func (s *sampler) pick(fetches kgo.Fetches) (picked []*kgo.Record) {
	fetched := map[int32]int64{}
	for record := range fetches.RecordsAll() {
		next, reading := s.next[record.Partition]
		if fetched[record.Partition] = record.Offset + 1; !reading || record.Offset < next {
			continue
		}
		s.next[record.Partition] = record.Offset + 1
		if record.Offset < s.end[record.Partition] && !record.Attrs.IsControl() && record.Value != nil { // A tombstone has no value.
			picked, s.next[record.Partition] = append(picked, record), (record.Offset/s.stride+1)*s.stride
		}
	}
	for partition, reached := range fetched {
		if next, reading := s.next[partition]; reading && next >= s.end[partition] {
			delete(s.next, partition)
			s.client.PauseFetchPartitions(map[string][]int32{s.Topic: {partition}})
		} else if reading && next > reached {
			s.client.SetOffsets(map[string]map[int32]kgo.EpochOffset{s.Topic: {partition: {Epoch: -1, Offset: next}}})
		}
	}
	return picked
}

// store writes the records' images to the file. Those that are named by key are fetched side by side.
func (s *sampler) store(ctx context.Context, records []*kgo.Record) error {
	fetcher := newFetcher(s.Records.ImagesFrom, fetchBytes)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(fetchers)
	var writing sync.Mutex
	for _, record := range records {
		workers.Go(func() error {
			request, err := s.Records.read(ctx, record)
			if err != nil {
				return err
			}
			arrival := fetcher.fetch(ctx, fetched{Request: request})
			if arrival.failure != nil {
				return arrival.failure
			}
			defer fetcher.memory.Release(arrival.reserved)
			writing.Lock()
			defer writing.Unlock()
			return s.add(placeOf(record), arrival.Request)
		})
	}
	return workers.Wait()
}

func (s *sampler) add(name string, request serving.Request) error {
	if _, err := s.file.Write(request.Image); err != nil {
		return fmt.Errorf("no room for the images of %s: %w", s.Topic, err)
	}
	file, start, size, fault := s.file, s.used, len(request.Image), request.Err
	s.used += int64(size)
	s.examples = append(s.examples, data.Example{Name: name, Class: "unlabelled", Read: func() ([]byte, error) {
		image := make([]byte, size)
		_, err := file.ReadAt(image, start)
		return image, cmp.Or(fault, err)
	}})
	return nil
}

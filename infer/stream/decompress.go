package stream

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/cnn/cnn/internal/limit"
)

const (
	// recordOverhead is about what the client allocates for a record, beyond its bytes.
	recordOverhead = 200
	minFetchBytes  = 1 << 20
	// maxBatchRecords is above the most that librdkafka can be set to put in one batch.
	maxBatchRecords = 1 << 20
)

// errFetchFull leaves the rest of a partition to the next fetch. The client hides an error that Kafka
// calls retriable from its caller, and asks again from the batch that had it.
var errFetchFull = fmt.Errorf("the fetch is full: %w", kerr.RequestTimedOut)

// decompressor bounds the memory of one client's fetches. Kafka's own limits count compressed bytes,
// which may stand for thousands of times as many.
type decompressor struct {
	mutex              sync.Mutex
	client             *kgo.Client
	brokers            map[int32]bool // those fetched from
	askFor             int            // compressed bytes in a fetch
	compressed, memory int            // of the fetch in hand
}

func boundedDecompression() []kgo.Opt {
	d := &decompressor{brokers: map[int32]bool{}, askFor: fetchBytes}
	// Within a fetch session the partitions keep their order, so the first could fill every fetch.
	// Without one the client rotates them.
	return []kgo.Opt{kgo.WithDecompressor(d), kgo.WithHooks(d), kgo.DisableFetchSessions()}
}

// codecs is franz-go's own decompressor with a bound on one batch, which only a client can give it.
var codecs = sync.OnceValue(func() kgo.Decompressor {
	client, _ := kgo.NewClient(kgo.MaxDecompressBatchBytes(limit.BatchBytes)) // The option is valid, and nothing is dialled.
	defer client.Close()
	bounded, _ := client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	return bounded
})

// OnNewClient implements [kgo.HookNewClient].
func (d *decompressor) OnNewClient(client *kgo.Client) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.client = client
}

// OnBrokerE2E starts the count anew when a fetch arrives. It also sizes later fetches by how much of
// the last one could be used, since the rest crosses the network again.
func (d *decompressor) OnBrokerE2E(broker kgo.BrokerMetadata, key int16, _ kgo.BrokerE2E) {
	if key != kmsg.Fetch.Int16() {
		return
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.askFor = min(2*d.askFor, fetchBytes); d.full() {
		d.askFor = min(max(d.compressed, minFetchBytes), fetchBytes)
	}
	d.compressed, d.memory, d.brokers[broker.NodeID] = 0, 0, true
	if d.client != nil {
		d.client.UpdateFetchMaxBytes(int32(d.askFor), int32(min(d.askFor, fetchPartitionBytes)))
	}
}

// full shares the limit among the brokers, since the client holds a fetch from each.
func (d *decompressor) full() bool { return d.memory >= fetchBytes/max(len(d.brokers), 1) }

// Decompress gives the records of a batch, or placeholders for those of one that cannot be read.
func (d *decompressor) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.full() {
		return nil, errFetchFull
	}
	d.compressed += len(batch)
	records, err := codecs().Decompress(batch, codec)
	if err == nil {
		first := d.memory == 0
		if d.memory += cap(records) + recordOverhead*countRecords(records); !first && d.memory > limit.BatchBytes {
			return nil, errFetchFull // A large batch comes by itself.
		}
		return records, nil
	}
	d.memory += fetchBytes / 2 // The number of placeholders that the client takes is not known here.
	if errors.Is(err, kgo.ErrMaxDecompress) {
		return oversized.records(), nil
	}
	return damaged.records(), nil
}

// countRecords walks records that each start with their length.
func countRecords(records []byte) (count int) {
	for ; ; count++ {
		length, width := binary.Varint(records)
		if width <= 0 || length < 0 || length > int64(len(records)-width) {
			return count
		}
		records = records[width+int(length):]
	}
}

// placeholder takes the place of each record in a batch that cannot be read. The client decodes as
// many records as the batch's header counts and ignores the rest, so one long list serves every batch.
// Offsets, commits and aborted transactions then work as for any other record.
type placeholder struct {
	value   []byte // no image and no JSON
	reason  error
	records func() []byte
}

var (
	oversized = newPlaceholder("\x00L", fmt.Errorf(
		"the record's batch is over %d MiB once decompressed; have the producer send smaller batches", limit.BatchBytes>>20))
	damaged = newPlaceholder("\x00D", errors.New("the record's batch is damaged and cannot be decompressed; send it again"))
)

func newPlaceholder(value string, reason error) placeholder {
	return placeholder{[]byte(value), reason, sync.OnceValue(func() (records []byte) {
		var scratch []byte
		for i := range int32(maxBatchRecords) {
			record := kmsg.Record{OffsetDelta: i, Value: []byte(value)}
			scratch = record.AppendTo(scratch[:0])
			record.Length = int32(len(scratch) - 1) // A length of 0 took one byte.
			records = record.AppendTo(records)
		}
		return records
	})}
}

// unreadable says why a record's contents were lost with its batch, and is nil for any other record.
func unreadable(record *kgo.Record) error {
	for _, p := range []*placeholder{&oversized, &damaged} {
		if bytes.Equal(record.Value, p.value) {
			return p.reason
		}
	}
	return nil
}

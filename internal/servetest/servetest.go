// Package servetest holds what the tests of serving share: small models, pictures and waiting.
package servetest

import (
	"bytes"
	"context"
	"image"
	"image/png"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/offsets"
	"github.com/cnn/cnn/nn"
)

// Check stops the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Model builds a small untrained network, whose answers differ from picture to picture and seed to seed.
func Model(t testing.TB, seed uint64, labels ...string) *nn.Model {
	t.Helper()
	network := nn.Sequential(nn.Conv(4, 3), nn.ReLU(), nn.Dense(len(labels)))
	pre := data.Preprocess{Height: 8, Width: 8, Channels: 1, Mean: []float32{0.5}, Std: []float32{0.25}}
	model, err := nn.Build(network, pre, labels, nn.Seed(seed))
	Check(t, err)
	model.Temperature = 0.2 // Untrained, it would never be confident.
	return model
}

// Picture makes a PNG file of noise.
func Picture(seed int) []byte {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	picture := image.NewGray(image.Rect(0, 0, 8, 8))
	for i := range picture.Pix {
		picture.Pix[i] = uint8(random.Uint32())
	}
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, picture) // Memory takes any write.
	return file.Bytes()
}

// Eventually waits for a condition. Its limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// offsetReaders holds an *offsets.Reader for each client that Committed has been given.
var offsetReaders sync.Map

// Committed sums a group's committed offsets, or is 0 if the cluster cannot say.
func Committed(t testing.TB, client *kgo.Client, group string) (sum int) {
	kept, known := offsetReaders.LoadOrStore(client, offsets.NewReader(client))
	reader := kept.(*offsets.Reader)
	if !known {
		t.Cleanup(func() { reader.Close(); offsetReaders.Delete(client) })
	}
	commits, _ := reader.Committed(t.Context(), group)
	commits.Each(func(commit kadm.OffsetResponse) { sum += int(max(commit.At, 0)) })
	return sum
}

// ReadAll returns a topic's committed records, once no transaction is open on it.
func ReadAll(t testing.TB, brokers []string, topic string, options ...kgo.Opt) (records []*kgo.Record) {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(brokers...), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords()}, options...)...)
	Check(t, err)
	defer client.Close()
	var ends kadm.ListedOffsets
	Eventually(t, topic+" has its leaders", func() bool {
		ends, err = kadm.NewClient(client).ListEndOffsets(t.Context(), topic)
		return err == nil && ends.Error() == nil
	})
	next := map[int32]int64{}
	for partition, end := range ends[topic] {
		for next[partition] < end.Offset {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			fetches := client.PollFetches(ctx)
			cancel()
			Check(t, fetches.Err())
			for record := range fetches.RecordsAll() {
				if next[record.Partition] = record.Offset + 1; !record.Attrs.IsControl() {
					records = append(records, record)
				}
			}
		}
	}
	return records
}

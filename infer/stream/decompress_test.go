package stream

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/servetest"
)

// putBatch stores the records as one batch, compressed as the option says.
func (r *rig) putBatch(compression kgo.Opt, records ...*kgo.Record) {
	client, err := r.cluster.Connect(r.Context(), compression, kgo.DefaultProduceTopic(ImagesTopic), kgo.ManualFlushing(),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(90<<20))
	check(r, err)
	defer client.Close()
	var first kgo.FirstErrPromise
	for _, record := range records {
		client.Produce(r.Context(), record, first.Promise())
	}
	check(r, client.Flush(r.Context()))
	check(r, first.Err())
	r.stored += len(records)
}

var zstd = kgo.ProducerBatchCompression(kgo.ZstdCompression())

func TestACompressedBacklogIsFetchedInPiecesFromEveryPartition(t *testing.T) {
	r := newRig(t)
	blank := make([]byte, 8<<20)
	const each = 12
	for i := range int32(3 * each) {
		r.putBatch(zstd, &kgo.Record{Value: blank, Partition: i % 3})
	}
	reader, err := r.cluster.Connect(t.Context(), kgo.ConsumeTopics(ImagesTopic))
	check(t, err)
	defer reader.Close()
	next := map[int32]int64{}
	for read := 0; read < r.stored; {
		fetches := reader.PollFetches(t.Context())
		check(t, fetches.Err())
		if held := fetches.NumRecords() * len(blank); held > fetchBytes+len(blank) {
			t.Fatalf("one fetch holds %d MiB", held>>20)
		}
		for record := range fetches.RecordsAll() {
			if record.Offset != next[record.Partition] || !bytes.Equal(record.Value, blank) {
				t.Fatalf("got %s, want offset %d whole", placeOf(record), next[record.Partition])
			}
			read++
			if next[record.Partition]++; next[record.Partition] == each && len(next) < 3 {
				t.Errorf("one partition was read to its end before another had begun: %v", next)
			}
		}
	}
}

// garbler claims to compress with gzip.
type garbler struct{}

func (garbler) Compress(*bytes.Buffer, []byte, ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	return []byte("no gzip"), kgo.CodecGzip
}

func TestEachRecordOfAnUnreadableBatchIsReportedOnce(t *testing.T) {
	half := make([]byte, limit.BatchBytes/2)
	for name, c := range map[string]struct {
		compression kgo.Opt
		value       []byte
		reason      string
	}{
		"zstd":    {zstd, half, "64 MiB"},
		"lz4":     {kgo.ProducerBatchCompression(kgo.Lz4Compression()), half, "64 MiB"},
		"snappy":  {kgo.ProducerBatchCompression(kgo.SnappyCompression()), half, "64 MiB"},
		"damaged": {kgo.WithCompressor(garbler{}), servetest.Picture(0), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.putPictures(3)
			server := r.start(Config{}, serving.Config{})
			r.putBatch(c.compression, &kgo.Record{Value: c.value}, &kgo.Record{Value: c.value}, &kgo.Record{Value: []byte("x")})
			r.awaitCommits() // The batch is the last in its partition.
			check(t, server.stop())
			r.putPictures(6)
			r.start(Config{}, serving.Config{})
			r.awaitCommits()
			failures := r.answers("infer-errors")
			if answers := len(r.answers(PredictionsTopic)); answers != 9 || len(failures) != 3 {
				t.Fatalf("%d predictions and %d errors, want 9 and 3", answers, len(failures))
			}
			for i, failure := range failures {
				if failure.ID != fmt.Sprint("infer/0/", i+1) || !strings.Contains(failure.Error, c.reason) {
					t.Errorf("error %d is %+v", i, failure)
				}
			}
		})
	}
}

func TestSendReadsAnswersPastAnUnreadableBatch(t *testing.T) {
	r := newRig(t)
	r.start(Config{}, serving.Config{})
	requests := func(yield func(serving.Request) bool) {
		for partition := range int32(3) {
			r.putBatch(kgo.WithCompressor(garbler{}), &kgo.Record{Topic: PredictionsTopic, Partition: partition, Value: servetest.Picture(0)})
		}
		yield(serving.Request{ID: "a", Image: servetest.Picture(0)})
	}
	var got serving.Answer
	_, err := Send(t.Context(), SendConfig{Cluster: r.cluster, Wait: true}, requests, func(a serving.Answer) error { got = a; return nil })
	if err != nil || got.Label == "" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// noise does not compress.
func noise(size int) []byte {
	bytes := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bytes)
	return bytes
}

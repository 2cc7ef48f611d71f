package stream

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/internal/expect"
)

// sampled gives the content of each of a sample's images, sorted, or its error.
func sampled(t *testing.T, config SampleConfig) (contents []string) {
	config.Dir = t.TempDir()
	sample, err := ReadSample(t.Context(), config)
	check(t, err)
	for i := 0; sample.Images != nil && i < sample.Images.Len(); i++ {
		content, err := sample.Images.Bytes(i)
		if err != nil {
			content = []byte("error")
		}
		contents = append(contents, string(content))
	}
	check(t, sample.Close())
	check(t, os.Remove(config.Dir)) // It must be empty.
	slices.Sort(contents)
	return contents
}

func TestASampleIsOfItsStretchAndEvenlySpaced(t *testing.T) {
	r, noon := newRig(t), time.Now().Add(-time.Hour)
	at := func(n int) time.Time { return noon.Add(time.Duration(n) * time.Second) }
	var all []string
	padding := []kgo.RecordHeader{{Key: "padding", Value: noise(30 << 10)}}
	for n := range 64 { // Each is a batch, and a fetch holds only some of them.
		all = append(all, fmt.Sprintf("#%02d", n))
		record := &kgo.Record{Partition: int32(n % 2), Value: []byte(all[n]), Timestamp: at(n), Headers: padding}
		check(t, r.client.ProduceSync(t.Context(), record).FirstErr())
	}
	read := func(stretch Stretch, images int) []string {
		stretch.Topic = ImagesTopic
		return sampled(t, SampleConfig{Cluster: r.cluster, Stretch: stretch, Images: images})
	}
	expect.Equal(t, "everything", read(Stretch{}, 0), all)
	expect.Equal(t, "a stretch", read(Stretch{From: at(10), Until: at(15)}, 100), all[10:15])
	expect.Equal(t, "an empty stretch", read(Stretch{From: at(70), Until: at(80)}, 100), nil)
	expect.Equal(t, "every eighth of each partition", read(Stretch{}, 4), []string{"#00", "#01", "#16", "#17", "#32", "#33", "#48", "#49"})
	expect.Equal(t, "one of each partition", read(Stretch{}, 1), []string{"#00", "#01"})

	_, err := ReadSample(t.Context(), SampleConfig{Cluster: r.cluster, Stretch: Stretch{Topic: "misspelt"}})
	expect.Mentions(t, err, "misspelt")
}

func TestASampleTakesOnlyCommittedImages(t *testing.T) {
	r := newRig(t)
	producer, err := r.cluster.Connect(t.Context(), kgo.TransactionalID("camera"), kgo.DefaultProduceTopic(ImagesTopic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	check(t, err)
	defer producer.Close()
	for _, each := range []struct {
		value  []byte
		commit kgo.TransactionEndTry
	}{{[]byte(`{"image": "I2pzb24="}`), true}, {[]byte(`{"id": 1}`), true}, {nil, true}, {[]byte("#aborted"), false}} {
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(t.Context(), &kgo.Record{Value: each.value}).FirstErr())
		check(t, producer.EndTransaction(t.Context(), each.commit))
	}
	expect.Equal(t, "images", sampled(t, SampleConfig{Cluster: r.cluster, Stretch: Stretch{Topic: ImagesTopic}}), []string{"#json", "error"})
}

func TestParseStretch(t *testing.T) {
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, time.UTC)
	for text, want := range map[string]Stretch{
		"a.b":                        {"a.b", time.Time{}, now},
		"a@2h":                       {"a", now.Add(-2 * time.Hour), now},
		"a@..1.5h":                   {"a", time.Time{}, now.Add(-90 * time.Minute)},
		"a@2026-01-31..2030-01-01":   {"a", now.Add(-12 * time.Hour), now},
		"a@2026-01-31T08:00:00Z..1h": {"a", now.Add(-4 * time.Hour), now.Add(-time.Hour)},
	} {
		got, err := ParseStretch(text, now)
		check(t, err)
		expect.Equal(t, text, got, want)
	}
	for text, want := range map[string]string{"": "no topic", "a@1h..2h": "earlier time comes first", "a@latest": "in the past", "a@soon": `"soon"`} {
		_, err := ParseStretch(text, now)
		expect.Mentions(t, err, want)
	}
}

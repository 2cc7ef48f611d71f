package stats

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/cnn/cnn/infer"
	"github.com/cnn/cnn/infer/registry"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
)

func TestPredictionsThatNeedARegistryAreNotPassedOver(t *testing.T) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "predictions", Topic))
	check(t, err)
	defer kafka.Close()
	fake := srfake.New()
	defer fake.Close()
	schemas, err := registry.New(registry.Config{URLs: []string{fake.URL()}})
	check(t, err)
	cluster := stream.Cluster{Brokers: kafka.ListenAddrs()}
	producer, err := cluster.Connect(t.Context(), kgo.DefaultProduceTopic("predictions"))
	check(t, err)
	defer producer.Close()
	firstLabel := func(schemas *registry.Client) (label string, err error) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		config := Config{Windows: Windows{Kind: Tumbling, Size: time.Second}, Cluster: cluster, Registry: schemas}
		config.OnSummary = func(s Summary) { label = s.Label; cancel() }
		err = Run(ctx, config)
		return label, err
	}

	stray := &kgo.Record{Value: []byte("\x00\x00\x00\x00\x07stray"), Timestamp: epoch}
	check(t, producer.ProduceSync(t.Context(), stray, prediction(0, "k", "cat", 0.5)).FirstErr())
	if label, err := firstLabel(nil); label != "cat" || err != nil {
		t.Fatalf("after a stray record, got %q and %v", label, err)
	}

	encode, err := schemas.Register(t.Context(), registry.Avro, "predictions")
	check(t, err)
	later := epoch.Add(time.Hour)
	value, err := encode(nil, &serving.Answer{
		Label: "dog", Confidence: 0.5, Top: []infer.Class{{Label: "dog"}}, Time: later, Source: serving.Source{Topic: "infer"},
	})
	check(t, err)
	check(t, producer.ProduceSync(t.Context(), &kgo.Record{Value: value, Timestamp: later}).FirstErr())
	if _, err := firstLabel(nil); !errors.Is(err, registry.ErrNeeded) {
		t.Fatalf("with no registry, got %v", err)
	}
	if label, err := firstLabel(schemas); label != "dog" || err != nil {
		t.Errorf("with one, got %q and %v", label, err)
	}
}

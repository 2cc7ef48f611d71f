package stream

import (
	"context"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/internal/servetest"
	"github.com/cnn/cnn/zoo"
)

// BenchmarkBacklog is for profiles of the server. Its figures include a broker in the same process.
//
//	go test ./infer/stream -run '^$' -bench Backlog -benchtime 100000x -memprofile heap -cpuprofile cpu
func BenchmarkBacklog(b *testing.B) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(b, err)
	defer kafka.Close()
	cluster := Cluster{Brokers: kafka.ListenAddrs()}
	client, err := cluster.Connect(b.Context(), imageProducer()...)
	check(b, err)
	defer client.Close()
	check(b, cluster.EnsureTopic(b.Context(), client, ImagesTopic, Images))

	digits, err := sample.Digits()
	check(b, err)
	records := make([]*kgo.Record, b.N)
	for i := range records {
		if records[i] = (&kgo.Record{Topic: ImagesTopic, Key: []byte(strconv.Itoa(i))}); i < 1000 {
			records[i].Value, err = digits.Bytes(i)
			check(b, err)
		}
		records[i].Value = records[i%1000].Value
	}
	check(b, client.ProduceSync(b.Context(), records...).FirstErr())

	model, err := zoo.Open(b.Context(), "zoo/lenet5")
	check(b, err)
	service := serving.New(serving.Config{})
	check(b, service.Set(b.Context(), "digits", model))
	server, err := NewServer(service, Config{Cluster: cluster, Instance: "one"})
	check(b, err)

	b.ReportAllocs()
	b.ResetTimer()
	ctx, stop := context.WithCancel(b.Context())
	stopped := make(chan error)
	go func() { stopped <- server.Run(ctx) }()
	servetest.Eventually(b, "every record is committed", func() bool { return servetest.Committed(b, client, ServeGroup) == b.N })
	b.StopTimer()
	stop()
	check(b, <-stopped)
}

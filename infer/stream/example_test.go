package stream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"

	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/zoo"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Serve a model on an embedded broker, and send it a digit.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	dir := must(os.MkdirTemp("", "topics"))
	defer func() { _ = os.RemoveAll(dir) }()
	embedded := must(broker.Start(ctx, broker.Config{Addr: "127.0.0.1:0", Dir: dir}))
	defer func() { _ = embedded.Close() }()
	cluster := stream.Cluster{Brokers: []string{embedded.Addr()}}

	service := serving.New(serving.Config{MinConfidence: 0.5})
	if err := service.Set(ctx, "digits", must(zoo.Open(ctx, "zoo/lenet5"))); err != nil {
		panic(err)
	}
	server := must(stream.NewServer(service, stream.Config{Cluster: cluster, Instance: "example"}))
	stopped := make(chan error)
	go func() { stopped <- server.Run(ctx) }()

	requests := []serving.Request{{ID: "first.png", Image: must(must(sample.Digits()).Bytes(0))}}
	must(stream.Send(ctx, stream.SendConfig{Cluster: cluster, Wait: true}, slices.Values(requests), func(answer serving.Answer) error {
		fmt.Println(answer.ID, "is a", answer.Label)
		return nil
	}))
	stop()
	fmt.Println(<-stopped)
	// Output:
	// first.png is a 0
	// <nil>
}

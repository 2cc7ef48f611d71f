package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
)

const demoShown = 10

func newDemoCommand() *cobra.Command {
	var epochs int
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Train on the built-in digits, then stream unseen ones through Kafka",
		Long: `Train a network on the built-in digits, save it, serve it on an embedded Kafka broker, and stream
digits that it has never seen through it. Nothing is downloaded, and nothing is left behind.`,
		Example: "  cnn demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if epochs < 1 {
				return usagef("--epochs is %d; it must be at least 1", epochs)
			}
			dir, err := os.MkdirTemp("", "cnn-demo-")
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
			return runDemo(cmd, dir, epochs)
		},
	}
	cmd.Flags().IntVar(&epochs, "epochs", 10, "passes over the training digits")
	return cmd
}

func runDemo(cmd *cobra.Command, dir string, epochs int) error {
	digits, err := sample.Digits()
	if err != nil {
		return err
	}
	seen, unseen := digits.Only(data.Train), digits.Only(data.Test)

	logf(cmd, "1. Training lenet5 on %d handwritten digits from MNIST", seen.Len())
	bar := newProgress(cmd, "Training")
	model, err := train.Fit(cmd.Context(), nil, seen, train.Set("arch", "lenet5"), train.Epochs(epochs), train.HoldOut(0.1),
		train.Observe(train.Hooks{Step: func(p train.Progress) { bar.update(int64(1000*p.Done), 1000) }}))
	bar.clear()
	if err != nil {
		return err
	}

	path := filepath.Join(dir, "digits.zip")
	logf(cmd, "2. Saving the model, and loading it into a server")
	if err := model.Save(path); err != nil {
		return err
	}
	service := serving.New(serving.Config{})
	if err := service.Load(cmd.Context(), "digits", path, nn.Load); err != nil {
		return err
	}

	embedded, err := broker.Start(cmd.Context(), broker.Config{Addr: "127.0.0.1:0", Dir: filepath.Join(dir, "broker")})
	if err != nil {
		return err
	}
	logf(cmd, "3. Streaming %d unseen digits through an embedded Kafka broker on %s", unseen.Len(), embedded.Addr())
	began := time.Now()
	answers, err := streamThrough(cmd.Context(), service, stream.Cluster{Brokers: []string{embedded.Addr()}}, unseen)
	took := time.Since(began)
	if err := errors.Join(err, embedded.Close()); err != nil {
		return err
	}
	return printDemo(cmd, unseen, answers, took)
}

// streamThrough serves for as long as it takes to answer the images, and returns the answers in their order.
func streamThrough(ctx context.Context, service *serving.Service, cluster stream.Cluster, images *data.Set) (answers []serving.Answer, err error) {
	server, err := stream.NewServer(service, stream.Config{Cluster: cluster, Instance: "demo"})
	if err != nil {
		return nil, err
	}
	requests := func(yield func(serving.Request) bool) {
		for i := range images.Len() {
			file, err := images.Bytes(i)
			if !yield(serving.Request{ID: "digit-" + strconv.Itoa(i), Image: file, Err: err}) {
				return
			}
		}
	}
	ctx, stopServing := context.WithCancel(ctx)
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return server.Run(ctx) })
	parts.Go(func() error {
		defer stopServing()
		_, err := stream.Send(ctx, stream.SendConfig{Cluster: cluster, Wait: true}, requests, func(answer serving.Answer) error {
			if answers = append(answers, answer); answer.Error != "" {
				return fmt.Errorf("%s: %s", answer.ID, answer.Error)
			}
			return nil
		})
		return err
	})
	err = parts.Wait()
	return answers, err
}

func printDemo(cmd *cobra.Command, images *data.Set, answers []serving.Answer, took time.Duration) error {
	right, rows := 0, [][]string{{"image", "truth", "predicted", "confidence"}}
	for i, answer := range answers {
		truth := images.Classes()[images.Label(i)]
		if answer.Label == truth {
			right++
		}
		if i < demoShown {
			rows = append(rows, []string{answer.ID, truth, answer.Label, percent(float64(answer.Confidence))})
		}
	}
	accuracy := float64(right) / float64(len(answers))
	if wantsJSON(cmd) {
		return printJSON(cmd, map[string]any{"images": len(answers), "accuracy": accuracy, "stream_seconds": took.Seconds()})
	}
	logf(cmd, "")
	if err := printTable(cmd, rows); err != nil {
		return err
	}
	printf(cmd, "\n%d of %d unseen digits were right (%s, 95%% interval %v), streamed in %.1f s.",
		right, len(answers), percent(accuracy), train.ShareInterval(accuracy, len(answers)), took.Seconds())
	printf(cmd, "Next, with a folder of class folders: cnn train --data PATH")
	return nil
}

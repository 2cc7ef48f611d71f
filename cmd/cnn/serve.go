package main

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/broker"
	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/infer/web"
	"github.com/cnn/cnn/nn"
)

type serveFlags struct {
	models     []string
	delivery   string
	learnerDir string
	noKafka    bool
	http       httpFlags
	kafka      kafkaFlags
	records    recordFlags
	answering  serving.Config
	stream     stream.Config
	broker     broker.Config
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve --model MODEL | --models DIR",
		Short: "Classify the images on a Kafka topic, and over HTTP",
		Long: `Classify the images on a Kafka topic, each exactly once, and over HTTP with --http.

Without --brokers it starts an embedded broker that keeps its topics on disk; with --no-kafka it serves
HTTP alone. To scale, start more servers with the same command. A model file that is replaced is swapped
in while serving.`,
		Example: `  cnn serve --model model.zip                  # then: cnn send --wait photos/
  cnn serve --model zoo/lenet5 --http :8080 --no-kafka
  cnn serve --models pets                      # beside: cnn learn --dir pets
  cnn serve --model pets.zip --model new=model-2.zip --brokers kafka1:9092,kafka2:9092 --min-confidence 0.8`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.models, "model", nil, "`[NAME=]MODEL`: a model zip, an .onnx file, zoo/NAME or timm/NAME; repeat it for several, the default first")
	flags.StringVar(&f.learnerDir, "models", "", "serve the best model in the `DIR` of cnn learn, and follow its promotions")
	flags.IntVar(&f.answering.Top, "top", serving.DefaultTop, "how many of the likeliest classes an answer lists")
	minConfidenceFlag(cmd, &f.answering.MinConfidence)
	precisionFlag(cmd, &f.answering.Precision)
	flags.BoolVar(&f.stream.Route, "route", false, "also write each prediction to a topic for its class")
	flags.StringVar(&f.delivery, "delivery", "exactly-once", "`guarantee`: exactly-once, or at-least-once on a cluster without transactions")
	f.http.register(cmd, "also serve HTTP")
	flags.BoolVar(&f.noKafka, "no-kafka", false, "serve HTTP alone, with no broker and no topics; needs --http")
	flags.StringVar(&f.broker.Addr, "broker-listen", broker.DefaultAddr, "`HOST:PORT` of the embedded broker")
	flags.StringVar(&f.broker.Dir, "broker-dir", "", brokerDirHelp)
	topicFlags(cmd, &f.stream.Topics)
	groupFlags(cmd, stream.ServeGroup, &f.stream.Group, &f.stream.Instance, &f.stream.Start)
	f.records.register(cmd)
	f.kafka.register(cmd)
	addONNXFlags(cmd)
	cmd.MarkFlagsOneRequired("model", "models")
	cmd.MarkFlagsMutuallyExclusive("model", "models")
	cmd.MarkFlagsMutuallyExclusive("brokers", "broker-listen")
	cmd.MarkFlagsMutuallyExclusive("brokers", "broker-dir")
	return cmd
}

func (f *serveFlags) check() (err error) {
	f.stream.AtLeastOnce = f.delivery == "at-least-once"
	if !f.stream.AtLeastOnce && f.delivery != "exactly-once" {
		return usagef("--delivery must be exactly-once or at-least-once, not %q", f.delivery)
	}
	if f.answering.Top == 0 { // The library would take it for the default.
		return usagef("--top must be at least 1")
	}
	if err := f.answering.Validate(); err != nil {
		return usageError{err}
	}
	if f.noKafka { // Kafka's settings are not read, so one configuration does for servers of both kinds.
		if f.http.addr == "" {
			return usagef("--no-kafka leaves nothing to serve; add --http ADDR")
		}
		return nil
	}
	f.stream.Cluster, err = f.kafka.cluster()
	return err
}

func (f *serveFlags) run(cmd *cobra.Command) (err error) {
	if err := f.check(); err != nil {
		return err
	}
	log := newLogger(cmd)
	f.answering.Log, f.stream.Log, f.broker.Log = log, log, log
	service := serving.New(f.answering)
	if err := f.loadModels(cmd, service); err != nil {
		return err
	}
	if f.noKafka {
		return f.serve(cmd, service, nil)
	}
	if f.stream.Records, err = f.records.open(cmd); err != nil {
		return err
	}
	stopBroker, err := f.stream.Cluster.StartOrJoin(cmd.Context(), f.broker)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopBroker()) }()
	server, err := stream.NewServer(service, f.stream)
	if err != nil {
		return usageError{err}
	}
	return f.serve(cmd, service, server)
}

// serve runs HTTP, the watch on the models and any Kafka server, until one fails or the command is interrupted.
func (f *serveFlags) serve(cmd *cobra.Command, service *serving.Service, server *stream.Server) error {
	parts, ctx := errgroup.WithContext(cmd.Context())
	status := web.Config{Log: f.answering.Log, Ready: service.Ready}
	if server != nil {
		status.KafkaReady = server.Ready
	}
	if err := f.http.start(ctx, parts, status, func(config web.Config) http.Handler { return web.Handler(service, config) }); err != nil {
		return err
	}
	parts.Go(func() error { service.Watch(ctx); return nil })
	if server != nil {
		parts.Go(func() error { return f.http.withKafka(ctx, status.Log, server.Run) })
	}
	return parts.Wait()
}

// loadModels names each model after its file, unless it is given as NAME=MODEL.
func (f *serveFlags) loadModels(cmd *cobra.Command, service *serving.Service) error {
	if len(f.models) == 0 {
		return service.Follow(cmd.Context(), f.learnerDir)
	}
	names := []string{serving.AllModels}
	for _, argument := range f.models {
		name, path, named := strings.Cut(argument, "=")
		if _, err := os.Stat(argument); err == nil || !named {
			name, path = strings.TrimSuffix(filepath.Base(argument), filepath.Ext(argument)), argument
		}
		if slices.Contains(names, name) {
			return usagef("the model name %q is taken; choose another with --model NAME=%s", name, path)
		}
		names = append(names, name)
		if err := service.Load(cmd.Context(), name, path, func(path string) (*nn.Model, error) { return openModel(cmd, path) }); err != nil {
			return err
		}
	}
	return nil
}

package main

import (
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stats"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/infer/web"
)

func newStatsCommand() *cobra.Command {
	var kafka kafkaFlags
	var registry registryFlags
	var http httpFlags
	var config stats.Config
	var timeBy string
	cmd := &cobra.Command{
		Use:   "stats",
		Short: "Summarise each class's confidence over windows of the predictions topic",
		Long: `Summarise each class's confidence over windows of the predictions topic. Summaries are written
to a topic and printed. One process in a group is active; any others stand by.`,
		Example: `  cnn stats
  cnn stats --window hopping --size 10m --hop 1m --min-count 30
  cnn stats --window session --size 30s --by header:camera`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.Clock = timeBy == "clock"; !config.Clock && timeBy != "record" {
				return usagef("--time must be record or clock, not %q", timeBy)
			}
			if config.Hop != 0 && !cmd.Flags().Changed("window") {
				config.Kind = stats.Hopping
			}
			if err := config.Validate(); err != nil {
				return usageError{err}
			}
			if config.Cluster, err = kafka.cluster(); err != nil {
				return err
			}
			if config.Registry, err = registry.client(cmd); err != nil {
				return err
			}
			config.Log = newLogger(cmd)
			config.OnSummary = func(summary stats.Summary) { printSummary(cmd, summary) }
			return kafka.explain(runStats(cmd, config, &http))
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&config.Kind), "window", string(stats.Tumbling), "`kind` of window: tumbling, hopping, sliding or session")
	flags.DurationVar(&config.Size, "size", time.Minute, "length of a window; for sessions, the longest gap")
	flags.DurationVar(&config.Hop, "hop", 0, "time from one hopping window to the next")
	flags.DurationVar(&config.Grace, "grace", 5*time.Second, "how long a window stays open for late records")
	flags.StringVar(&timeBy, "time", "record", "place predictions by their own `time` (record) or by when they are read (clock)")
	flags.StringVar(&config.By, "by", "label", "`field` to group by: label, key, model or header:NAME")
	flags.IntVar(&config.MinCount, "min-count", 0, "summarise a window as soon as it has this many predictions, and withhold it if it never does")
	flags.IntVar(&config.MinDistinct, "min-distinct", 0, "likewise for this many different keys")
	flags.StringVar(&config.Topic, "topic", stream.PredictionsTopic, "`topic` of the predictions")
	flags.StringVar(&config.OutTopic, "out-topic", stats.Topic, "`topic` of the summaries")
	groupFlags(cmd, stats.Group, &config.Group, &config.Instance, &config.Start)
	http.register(cmd, "serve probes and metrics")
	registry.register(cmd, "to read predictions in Avro and Protobuf")
	kafka.register(cmd)
	return cmd
}

func runStats(cmd *cobra.Command, config stats.Config, http *httpFlags) error {
	config.Metrics = serving.NewRegistry()
	summariser, err := stats.New(config)
	if err != nil {
		return err
	}
	parts, ctx := errgroup.WithContext(cmd.Context())
	status := web.Config{Log: config.Log, KafkaReady: summariser.Ready, Metrics: config.Metrics}
	if err := http.start(ctx, parts, status, web.StatusHandler); err != nil {
		return err
	}
	parts.Go(func() error { return http.withKafka(ctx, config.Log, summariser.Run) })
	return parts.Wait()
}

func printSummary(cmd *cobra.Command, s stats.Summary) {
	if wantsJSON(cmd) {
		_ = printJSON(cmd, s) // The topic has it; a closed pipe is no reason to stop.
		return
	}
	note := ""
	if s.Unfamiliar != nil {
		note = "  unfamiliar " + percent(*s.Unfamiliar)
	}
	if !s.Final {
		note += "  (so far)"
	}
	printf(cmd, "%s to %s  %-12s count %-6d mean %.3f  median %.3f  min %.3f  max %.3f%s",
		s.Start.Format(time.RFC3339), s.End.Format(time.RFC3339), printable(s.Label), s.Count, s.Mean, s.Median, s.Min, s.Max, note)
}

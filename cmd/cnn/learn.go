package main

import (
	"cmp"
	"context"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/cnn/cnn/infer/serving"
	"github.com/cnn/cnn/infer/stream"
	"github.com/cnn/cnn/infer/web"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/train/learn"
)

// learnSettings are those of training that make sense for every build.
var learnSettings = []string{"size", "channels", "fit", "light-on-dark", "epochs", "time", "batch", "lr", "augment", "freeze", "precision", "seed"}

type learnFlags struct {
	from, baseline, metric string
	data                   dataFlags
	kinds                  []string
	student                studentFlags
	kafka                  kafkaFlags
	http                   httpFlags
	learning               learn.Config
	intake                 stream.IntakeConfig
}

func newLearnCommand() *cobra.Command {
	var f learnFlags
	cmd := &cobra.Command{
		Use:   "learn --dir DIR",
		Short: "Retrain from labelled images that arrive on Kafka",
		Long: `Store the labelled images that arrive on Kafka, build models from them, and promote one that
beats the best so far. cnn serve --models DIR follows the promotions.

It builds on a command, on a --schedule, or --after so many new images. --size, --channels, --fit,
--light-on-dark and --seed apply to every kind of model, and the other training flags to the cnn.
The student, a small model that learns from the linear one, has --student-size in place of --size.`,
		Example: `  cnn learn --dir pets      # then: cnn send --label cat cats/; cnn send --command build
  cnn learn --dir pets --data photos --baseline model.zip --after 500
  cnn learn --dir pets --min-rate 500 --unlabelled kafka:infer@24h
  cnn learn --dir pets --schedule 'linear=@every 10m' --schedule '0 3 * * *' --http :8081`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.kafka.explain(f.run(cmd)) },
	}
	flags, config := cmd.Flags(), &f.learning
	flags.StringVar(&config.Dir, "dir", "", "the `DIR` for the images, the models and the log")
	flags.StringVar(&f.from, "from", "", "the `MODEL` whose backbone every build starts from (default: the baseline, else "+train.DefaultSource+")")
	f.data.addPaths(cmd, "start with the labelled images at `PATH`")
	f.data.addColumns(cmd)
	flags.StringVar(&f.baseline, "baseline", "", "the `MODEL` that is the best until a build beats it")
	flags.StringSliceVar(&f.kinds, "kinds", nil, "a `LIST` of the kinds to build (default linear,tree,mlp,cnn; and student with --min-rate or a flag of its own)")
	flags.StringArrayVar(&config.Schedules, "schedule", nil, "build at the times of `[KIND=]CRON`, such as '0 3 * * *' or 'mlp=@every 1h'; may be repeated")
	flags.IntVar(&config.After, "after", 0, "build after `N` new or corrected images")
	flags.StringVar(&f.metric, "metric", "f1", "compare models by this `score`: f1 (the mean over classes) or accuracy")
	flags.Float64Var(&config.HoldOut, "val", learn.DefaultRules.HoldOut, "the `FRACTION` of the images that is held out")
	flags.IntVar(&config.MinImages, "min-images", learn.DefaultRules.MinImages, "a class waits until it has `N` images to train on")
	flags.IntVar(&config.MinHeldOut, "min-held-out", learn.DefaultRules.MinHeldOut, "a class waits until it has `N` held-out images")
	flags.IntVar(&config.Keep, "keep", learn.DefaultKeep, "keep the zips of the newest `N` builds, besides the best")
	flags.Float64Var(&config.MinRate, "min-rate", 0, "promote no model that classifies fewer than `N` images a second on this machine")
	f.student.add(cmd)
	settingFlags(cmd, &config.Options, "", learnSettings...)
	flags.StringVar(&f.intake.Events, "topic", stream.EventsTopic, "`topic` of the events")
	flags.StringVar(&f.intake.Training, "out-topic", "", "`topic` of the accepted images (default "+stream.TrainingTopic+"; with another --topic, that and then -"+stream.TrainingTopic+")")
	errorTopicFlag(cmd, &f.intake.Errors)
	groupFlags(cmd, stream.LearnGroup, &f.intake.Group, &f.intake.Instance, &f.intake.Start)
	flags.Lookup("instance").Usage = "`name` of this process in its group (default " + stream.LearnInstance + ")"
	f.http.register(cmd, "take events, and serve probes and metrics,")
	f.kafka.register(cmd)
	retentionFlag(cmd, "training-retention", &f.kafka.settings.TrainingRetention, "`age` in place of --retention for the topic of the accepted images (default forever)")
	addONNXFlags(cmd)
	require(cmd, "dir")
	return cmd
}

func (f *learnFlags) check() (err error) {
	config := &f.learning
	for _, kind := range f.kinds {
		config.Kinds = append(config.Kinds, learn.Kind(kind))
	}
	if config.ByAccuracy = f.metric == "accuracy"; !config.ByAccuracy && f.metric != "f1" {
		return usagef("--metric must be f1 or accuracy, not %q", f.metric)
	}
	if config.HoldOut == 0 || min(config.MinImages, config.MinHeldOut, config.Keep) < 1 {
		return usagef("--val, --min-images, --min-held-out and --keep must be above 0")
	}
	if err := f.data.check(); err != nil {
		return err
	}
	if err := config.Validate(); err != nil {
		return usageError{err}
	}
	f.intake.Cluster, err = f.kafka.cluster()
	return err
}

// run serves HTTP from the first moment, so that the probes answer during a download or a long seeding.
func (f *learnFlags) run(cmd *cobra.Command) error {
	if err := f.check(); err != nil {
		return err
	}
	log, metrics := newLogger(cmd), serving.NewRegistry()
	f.learning.Log, f.intake.Log, f.learning.Metrics, f.intake.Metrics = log, log, metrics, metrics
	var l learning
	defer f.student.unlabelled.close()
	defer l.close() // Only after the last call has drained.
	parts, ctx := errgroup.WithContext(cmd.Context())
	status := web.Config{Log: log, Ready: l.ready, KafkaReady: l.kafkaReady, Metrics: metrics}
	err := f.http.start(ctx, parts, status, func(config web.Config) http.Handler { return web.EventsHandler(l.check, l.publish, config) })
	if err != nil {
		return err
	}
	parts.Go(func() error {
		if err := f.open(ctx, cmd, &l); err != nil {
			return err
		}
		l.open.Store(true)
		return l.learner.Run(ctx, l.intake)
	})
	return parts.Wait()
}

func (f *learnFlags) open(ctx context.Context, cmd *cobra.Command, l *learning) error {
	// A start that cannot succeed leaves the folder as it was.
	err := f.http.withKafka(ctx, f.intake.Log, func(ctx context.Context) error {
		client, err := f.intake.Cluster.Connect(ctx)
		if err == nil {
			client.Close()
		}
		return err
	})
	if err != nil {
		return err
	}
	var baseline *nn.Model
	if f.baseline != "" {
		if baseline, err = openModel(cmd, f.baseline); err != nil {
			return err
		}
	}
	if f.learning.From = baseline; f.from != "" || baseline == nil {
		if f.learning.From, err = openModel(cmd, cmp.Or(f.from, train.DefaultSource)); err != nil {
			return err
		}
	}
	if err := f.student.configure(cmd, &f.learning, f.intake.Cluster); err != nil {
		return err
	}
	f.learning.Inputs = []string{f.from, f.baseline, f.student.to}
	if l.learner, err = learn.Open(ctx, f.learning); err != nil {
		return err
	}
	err = f.http.withKafka(ctx, f.intake.Log, func(ctx context.Context) (err error) {
		l.intake, err = stream.OpenIntake(ctx, f.intake, l.learner)
		return err
	})
	if err != nil {
		return err
	}
	return f.seed(cmd, l.learner, baseline)
}

func (f *learnFlags) seed(cmd *cobra.Command, learner *learn.Learner, baseline *nn.Model) error {
	if len(f.data.paths) > 0 {
		images, err := f.data.open(cmd)
		if err != nil {
			return err
		}
		defer func() { _ = images.Close() }()
		if err := learner.Seed(cmd.Context(), images); err != nil {
			return err
		}
	}
	if baseline == nil {
		return nil
	}
	return learner.SetBaseline(cmd.Context(), baseline)
}

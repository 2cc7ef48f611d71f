package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/zoo"
)

// benchmark is the flags of cnn bench.
type benchmark struct {
	batch, threads, classes int
	size, precision         string
	seconds                 float64
	profile                 bool
}

// workload is one step to time, and the plan that it runs on.
type workload struct {
	step      func() error
	precision string
	plan      interface {
		Threads() int
		Profile(run func()) []engine.LayerTime
	}
}

type benchResult struct {
	Job             string       `json:"job"`
	Network         string       `json:"network"`
	Input           string       `json:"input"`
	Batch           int          `json:"batch"`
	ImagesPerSecond float64      `json:"images_per_second"`
	StepSeconds     float64      `json:"step_seconds"` // the median
	Precision       string       `json:"precision"`
	ISA             string       `json:"isa"`
	Threads         int          `json:"threads"`
	Profile         []profileRow `json:"profile,omitempty"`
}

type profileRow struct {
	Layer        string  `json:"layer"`
	Pass         string  `json:"pass"`
	Algorithm    string  `json:"algorithm"`
	Seconds      float64 `json:"seconds"`
	LimitSeconds float64 `json:"limit_seconds"`
}

func newBenchCommand() *cobra.Command {
	var b benchmark
	cmd := &cobra.Command{
		Use:   "bench train|infer ARCH|MODEL",
		Short: "Time the engine",
		Long: `Time the engine, on random images that are already in memory.

ARCH is a name from cnn zoo or a YAML file. A MODEL is timed at its own size, classes and precision.
A training step is the forward pass, the loss, the backward pass and SGD with Nesterov momentum
and weight decay. The figure comes from the median step, after three to warm up.`,
		Example: `  cnn bench train lenet5 --batch 64
  cnn bench infer resnet18 --batch 1 --json
  cnn bench infer model.zip
  cnn bench train cnn14 --batch 50 --profile`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 || args[0] != "train" && args[0] != "infer" {
				return fmt.Errorf("give train or infer and then an architecture or a model, not %q", args)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := b.run(cmd, args[0], args[1])
			if err != nil {
				return err
			}
			return printBenchmark(cmd, result)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&b.batch, "batch", 32, "take `N` images in each step")
	flags.StringVar(&b.precision, "precision", "auto", "the arithmetic's `NAME`: fp32, bf16, int8 (infer only), or auto as train and serve choose")
	flags.Float64Var(&b.seconds, "seconds", 3, "measure for `S` seconds")
	flags.StringVar(&b.size, "size", "", "the input's size as `HxW` (default: the architecture's own)")
	flags.IntVar(&b.classes, "classes", 0, "`N` outputs (default: 10 for a network of grey images, else 101)")
	flags.IntVar(&b.threads, "threads", 0, "run on `N` threads (default: one for each core)")
	flags.BoolVar(&b.profile, "profile", false, "give each layer's time beside its limit on this machine")
	addONNXFlags(cmd)
	return cmd
}

func (b benchmark) run(cmd *cobra.Command, job, name string) (*benchResult, error) {
	ctx := cmd.Context()
	options := []train.Option{train.Batch(b.batch), train.Threads(b.threads), train.LearningRate(0.006), train.Set("weight-decay", 1e-4)}
	switch b.precision = strings.ToLower(b.precision); {
	case b.precision != "int8":
		options = append(options, train.Set("precision", b.precision))
	case job == "train":
		return nil, usagef("--precision int8 is for inference; train in auto, fp32 or bf16")
	case !engine.HasInt8():
		return nil, usagef("--precision int8: the instruction set in use, %s, has no int8 here; use fp32", engine.ISA())
	}
	if err := train.Check(options...); err != nil {
		return nil, asUsage(err)
	}
	if !(b.seconds > 0 && b.seconds < 1e6) || b.threads < 0 || b.classes < 0 || b.classes > limit.Labels {
		return nil, usagef("--seconds must be above 0, --threads at least 1, and --classes from 1 to %d", limit.Labels)
	}
	model, err := b.model(cmd, name)
	if err != nil {
		return nil, err
	}
	var work workload
	if job == "train" {
		work, err = b.training(model, options)
	} else {
		work, err = b.inference(model)
	}
	if err != nil {
		return nil, err
	}
	median, err := medianStep(ctx, work.step, b.seconds)
	if err != nil {
		return nil, err
	}
	result := &benchResult{
		Job: job, Network: name, Input: model.Input().String(), Batch: b.batch, ImagesPerSecond: float64(b.batch) / median.Seconds(),
		StepSeconds: median.Seconds(), Precision: work.precision, ISA: engine.ISA(), Threads: work.plan.Threads(),
	}
	if b.profile {
		for _, row := range work.plan.Profile(func() { _, err = medianStep(ctx, work.step, b.seconds/2) }) {
			result.Profile = append(result.Profile, profileRow{row.Name, row.Pass, row.Algorithm, row.Time.Seconds(), row.Limit.Seconds()})
		}
	}
	return result, err
}

// model opens a model's file, or gives an architecture random weights.
func (b benchmark) model(cmd *cobra.Command, name string) (*nn.Model, error) {
	if !slices.Contains([]string{".zip", ".onnx", ".ckpt"}, strings.ToLower(filepath.Ext(name))) && (!fileExists(name) || !namesModel(name)) {
		model, err := b.randomModel(name)
		if err != nil {
			return nil, usageError{err}
		}
		return model, nil
	}
	if b.size != "" || b.classes != 0 {
		return nil, usagef("--size and --classes are for an architecture; the model %s has its own", name)
	}
	return openModel(cmd, name)
}

func (b benchmark) randomModel(name string) (*nn.Model, error) {
	network, err := zoo.Architecture(name)
	if err != nil {
		return nil, err
	}
	designed := network.Input
	if network.Name == "mlp" { // It takes any input, and is known as a network for digits.
		designed = nn.Shape{H: 28, W: 28, C: 1}
	}
	pre := data.Preprocess{Height: cmp.Or(designed.H, 64), Width: cmp.Or(designed.W, 64), Channels: cmp.Or(designed.C, 3)}
	if b.size != "" {
		if pre.Height, pre.Width, err = train.ParseSize(b.size); err != nil {
			return nil, fmt.Errorf("--size %q: %w", b.size, err)
		}
	}
	classes := 101
	if pre.Channels == 1 {
		classes = 10
	}
	labels := make([]string, cmp.Or(b.classes, classes))
	for i := range labels {
		labels[i] = strconv.Itoa(i)
	}
	return nn.Build(network, pre, labels)
}

func (b benchmark) training(model *nn.Model, options []train.Option) (workload, error) {
	trainer, err := train.NewTrainer(model, options...)
	if err != nil {
		return workload{}, err
	}
	images, labels := b.randomBatch(model)
	return workload{func() error { _, err := trainer.Step(images, labels); return err }, trainer.Precision(), trainer}, nil
}

func (b benchmark) inference(model *nn.Model) (_ workload, err error) {
	if bytes := 4 * float64(b.batch) * float64(model.Input().Size()); bytes > mostBatchBytes {
		return workload{}, usagef("a batch of %d images of %v takes %.0f GiB; use a smaller --batch", b.batch, model.Input(), bytes/(1<<30))
	}
	images, _ := b.randomBatch(model)
	switch {
	case model.Quantized() && b.precision != "auto" && b.precision != "int8":
		return workload{}, usagef("--precision %s: this model is quantized; time the one that it was made from", b.precision)
	case model.Quantized() && engine.HasInt8():
		b.precision = "int8"
	case b.precision == "int8":
		if model, err = nn.QuantizeOn(model, images); err != nil {
			return workload{}, err
		}
	}
	graph, err := model.Graph()
	if err != nil {
		return workload{}, err
	}
	plan, err := engine.NewInference(graph, engine.Options{Batch: b.batch, Threads: b.threads, BFloat16: b.precision == "bf16"})
	return workload{func() error { _, err := plan.Run(images); return err }, strings.Replace(b.precision, "auto", "fp32", 1), plan}, err
}

// mostBatchBytes bounds the random images, which int8 needs before a plan can refuse them.
const mostBatchBytes = 4 << 30

func (b benchmark) randomBatch(model *nn.Model) (images []float32, labels []int) {
	random := rand.New(rand.NewPCG(1, 1))
	images, labels = make([]float32, b.batch*model.Input().Size()), make([]int, b.batch)
	for i := range images {
		images[i] = random.Float32()
	}
	for i := range labels {
		labels[i] = random.IntN(len(model.Labels))
	}
	return images, labels
}

// medianStep warms up, then times at least three steps, and as many more as fill the seconds.
func medianStep(ctx context.Context, step func() error, seconds float64) (time.Duration, error) {
	const warmUp, least = 3, 3
	var times []time.Duration
	for spent := time.Duration(0); len(times) < warmUp+least || spent.Seconds() < seconds; {
		began := time.Now()
		err := step()
		took := time.Since(began)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return 0, err
		}
		if times = append(times, took); len(times) > warmUp {
			spent += took
		}
	}
	times = times[warmUp:]
	slices.Sort(times)
	return max((times[(len(times)-1)/2]+times[len(times)/2])/2, 1), nil
}

func printBenchmark(cmd *cobra.Command, result *benchResult) error {
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}
	milliseconds := func(seconds float64) string { return fmt.Sprintf("%9.3f", 1000*seconds) }
	if len(result.Profile) > 0 {
		rows := [][]string{{"LAYER", "PASS", "ALGORITHM", "       MS", " LIMIT MS", "OF LIMIT"}}
		total := profileRow{Layer: "total"}
		for _, row := range result.Profile {
			total.Seconds, total.LimitSeconds = total.Seconds+row.Seconds, total.LimitSeconds+row.LimitSeconds
		}
		for _, row := range append(result.Profile, total) {
			rows = append(rows, []string{row.Layer, row.Pass, row.Algorithm, milliseconds(row.Seconds), milliseconds(row.LimitSeconds),
				fmt.Sprintf("%7.0f%%", 100*row.LimitSeconds/max(row.Seconds, 1e-9))})
		}
		if err := printTable(cmd, rows); err != nil {
			return err
		}
	}
	printf(cmd, "%s %s at %s, batch %d: %.1f images/s, %.3f ms a step (%s, %s, threads %d)", result.Job, printable(result.Network),
		result.Input, result.Batch, result.ImagesPerSecond, 1000*result.StepSeconds, result.Precision, result.ISA, result.Threads)
	return nil
}

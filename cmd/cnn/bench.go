package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/train"
)

// benchmark is the flags of cnn bench.
type benchmark struct {
	batch, threads, classes int
	size, precision         string
	seconds                 float64
	profile                 bool
	device                  device.Backend
}

func newBenchCommand() *cobra.Command {
	var b benchmark
	cmd := &cobra.Command{
		Use:   "bench train|infer ARCH|MODEL",
		Short: "Time a network",
		Long: `Time a network, on random images that are already in memory.

ARCH is a name from cnn zoo or a YAML file. A MODEL, which is a file, zoo/NAME or timm/NAME, is timed
at its own size, classes and precision; a backbone with no head gets one of 101 classes.
A training step is the forward pass, the loss, the backward pass and SGD with Nesterov momentum
and weight decay. The figure comes from the median step, after three to warm up.`,
		Example: `  cnn bench train lenet5 --batch 64
  cnn bench infer resnet18 --batch 1 --json
  cnn bench infer model.zip
  cnn bench infer timm/resnet50.a1_in1k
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
	flags.StringVar(&b.precision, "precision", "auto", "the arithmetic's `NAME`: fp32, bf16, int16 or int8 (both infer only), or auto as train and serve choose")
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
	if job == "train" {
		options = append(options, train.Set("precision", b.precision))
	}
	err := train.Check(options...)
	if err == nil {
		b.device, err = device.Open("", device.Precision(b.precision))
	}
	if err != nil {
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
	defer work.plan.Close()
	median, err := medianStep(ctx, work.step, b.seconds)
	if err != nil {
		return nil, err
	}
	result := &benchResult{
		Job: job, Network: name, Input: model.Input().String(), Batch: b.batch, ImagesPerSecond: float64(b.batch) / median.Seconds(),
		StepSeconds: median.Seconds(), Precision: work.precision, ISA: b.device.Capabilities().ISA, Threads: work.plan.Threads(),
	}
	if b.profile {
		result.Profile = work.profile(func() { _, err = medianStep(ctx, work.step, b.seconds/2) })
	}
	return result, err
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

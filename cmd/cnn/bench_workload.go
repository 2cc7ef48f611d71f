package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/train"
	"github.com/cnn/cnn/zoo"
)

// workload is one step to time, and the plan that it runs on.
type workload struct {
	step      func() error
	precision string
	profile   func(run func()) []profileRow
	plan      interface {
		Threads() int
		Close()
	}
}

// model opens a model, or gives an architecture random weights.
func (b benchmark) model(cmd *cobra.Command, name string) (*nn.Model, error) {
	modelExtension := slices.Contains([]string{".zip", ".onnx", ".ckpt"}, strings.ToLower(filepath.Ext(name)))
	if isModel := modelExtension || fileExists(name) && namesModel(name) || !fileExists(name) && zoo.Named(name); !isModel {
		model, err := b.randomModel(name)
		if err != nil {
			return nil, usageError{err}
		}
		return model, nil
	}
	if b.size != "" || b.classes != 0 {
		return nil, usagef("--size and --classes are for an architecture; the model %s has its own", name)
	}
	model, err := openModel(cmd, name)
	if err == nil && model.Headless {
		model, _, err = model.Adapt(numberedLabels(photoClasses), model.Preprocess, 0)
	}
	return model, err
}

const photoClasses = 101

func numberedLabels(classes int) []string {
	labels := make([]string, classes)
	for i := range labels {
		labels[i] = strconv.Itoa(i)
	}
	return labels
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
	classes := photoClasses
	if pre.Channels == 1 {
		classes = 10
	}
	return nn.Build(network, pre, numberedLabels(cmp.Or(b.classes, classes)))
}

func (b benchmark) training(model *nn.Model, options []train.Option) (workload, error) {
	trainer, err := train.NewTrainer(model, options...)
	if err != nil {
		return workload{}, err
	}
	images, labels := b.randomBatch(model)
	step := func() error {
		_, err := trainer.Step(images, labels)
		return err
	}
	return workload{step, trainer.Precision(), profiler(trainer.Profile), trainer}, nil
}

func (b benchmark) inference(model *nn.Model) (_ workload, err error) {
	if bytes := 4 * float64(b.batch) * float64(model.Input().Size()); bytes > mostBatchBytes {
		return workload{}, usagef("a batch of %d images of %v takes %.0f GiB; use a smaller --batch", b.batch, model.Input(), bytes/(1<<30))
	}
	images, _ := b.randomBatch(model)
	asked := b.device.Precision
	if model.Quantized() && asked != device.Auto && asked != device.Int8 {
		return workload{}, usagef("--precision %s: this model is quantized; time the one that it was made from", asked)
	}
	network, err := graph.Of(model)
	if err == nil && asked == device.Int8 && !model.Quantized() {
		err = quantizeEveryLayer(network, images[:model.Input().Size()])
	}
	if err != nil {
		return workload{}, err
	}
	network, score, err := novelty.AddTo(network, model.Novelty)
	if err != nil {
		return workload{}, err
	}
	precision, err := b.device.InferencePrecision(model.Quantized() || asked == device.Int8)
	if err != nil {
		return workload{}, err
	}
	plan, err := b.device.Inference(network, b.batch, b.threads)
	if err != nil {
		return workload{}, err
	}
	step := func() error { return plan.Each(images, func(_ int, outputs []float32) { score(outputs) }) }
	return workload{step, string(precision), profiler(plan.Profile), plan}, nil
}

// quantizeEveryLayer makes none of [nn.Quantize]'s checks, since the answers for a random image mean nothing.
func quantizeEveryLayer(network *graph.Graph, image []float32) error {
	calibration, err := device.CPU.NewCalibration(network, backend.Options{Batch: 1})
	if err != nil {
		return err
	}
	defer calibration.Close()
	if err := backend.NewRunner(calibration).Each(image, func(int, []float32) {}); err != nil {
		return err
	}
	network.SetRanges(func(_ string, weight *graph.Param) graph.Range { return calibration.Range(weight) })
	return nil
}

// mostBatchBytes bounds the random images, which are made before a plan can refuse them.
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

package nn

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/engine"
	"github.com/cnn/cnn/internal/safetensors"
)

const (
	calibrationImages = 256
	calibrationBatch  = 8
)

// Quantize makes a copy of a model whose convolutions and dense layers multiply in int8, and whose
// zip is about a quarter of the size. It finds the range of each layer's input on a few hundred
// images of the set, from its training part if it has one. Their labels need not be the model's.
//
// On a processor without int8, and for fine-tuning and export, the copy is a float32 model with rounded weights.
func Quantize(ctx context.Context, model *Model, images *data.Set) (*Model, error) {
	if err := model.check(); err != nil {
		return nil, err
	}
	if images == nil || images.Len() == 0 {
		return nil, errors.New("quantizing needs some typical images")
	}
	if training := images.Only(data.Train); training.Len() > 0 {
		images = training
	}
	images, _ = images.PerClass(1+(calibrationImages-1)/max(len(images.Classes()), 1), 0)
	images, err := images.Prepare(ctx, model.Preprocess, data.PrepareConfig{})
	if err != nil {
		return nil, err
	}
	loader, err := data.NewLoader(images, data.LoaderConfig{Batch: calibrationBatch})
	if err != nil {
		return nil, err
	}
	return quantize(model, loader.Epoch(ctx, 0, 0))
}

// QuantizeOn is [Quantize] for images that are already preprocessed, as [images, height, width, channels].
func QuantizeOn(model *Model, images []float32) (*Model, error) {
	if err := model.check(); err != nil {
		return nil, err
	}
	if len(images) == 0 || len(images)%model.input.Size() != 0 {
		return nil, fmt.Errorf("%d values are not a whole number of %v images", len(images), model.input)
	}
	return quantize(model, func(yield func(*data.Batch, error) bool) {
		for batch := range slices.Chunk(images, calibrationBatch*model.input.Size()) {
			if !yield(&data.Batch{Images: batch}, nil) {
				return
			}
		}
	})
}

func quantize(source *Model, batches iter.Seq2[*data.Batch, error]) (*Model, error) {
	model, err := source.Clone()
	if err != nil {
		return nil, err
	}
	model.ranges, model.Scores, model.Optimiser, model.Checkpoint = map[string][2]float32{}, nil, nil, nil
	graph, err := model.Graph()
	if err != nil {
		return nil, err
	}
	calibration, err := engine.NewCalibration(graph, engine.Options{Batch: calibrationBatch})
	if err != nil {
		return nil, err
	}
	for batch, err := range batches {
		if err == nil {
			_, err = calibration.Run(batch.Images)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, step := range model.steps {
		if !quantizable(step) {
			continue
		}
		weight := step.Params[0]
		if seen := calibration.Range(weight); usable([2]float32{seen.Low, seen.High}) {
			model.ranges[step.Name] = [2]float32{seen.Low, seen.High}
			levels, scales := toLevels(safetensors.Tensor{Dims: weight.Dims, Data: weight.Data})
			copy(weight.Data, fromLevels(levels, scales).Data)
		}
	}
	if !model.Quantized() {
		return nil, errors.New("no convolution or dense layer of the model got any input but zeros; calibrate on typical images")
	}
	return model, nil
}

// Quantized reports whether the model came from [Quantize].
func (m *Model) Quantized() bool { return len(m.ranges) > 0 }

// quantizable leaves out depthwise convolutions, which have few weights and suffer most from rounding.
func quantizable(step Step) bool {
	switch op := step.Lowered.(type) {
	case engine.Conv:
		return op.Groups == 1 || op.Weight.Dims[1] > 1
	case engine.Dense:
		return true
	}
	return false
}

// usable says whether a range holds zero, has a width, and is far from what float32 can hold.
func usable(r [2]float32) bool {
	return r[0] <= 0 && r[1] >= 0 && r[1]-r[0] > 1e-20 && r[1]-r[0] < 1e20
}

// lowered is a step's operation with its input's range, if the model has one.
func (m *Model) lowered(step Step) engine.Op {
	input := engine.Range{Low: m.ranges[step.Name][0], High: m.ranges[step.Name][1]}
	switch op := step.Lowered.(type) {
	case engine.Conv:
		op.Input = input
		return op
	case engine.Dense:
		op.Input = input
		return op
	}
	return step.Lowered
}

// setRanges takes ranges from a file.
func (m *Model) setRanges(ranges map[string][2]float32) error {
	layers := map[string]bool{}
	for _, step := range m.steps {
		layers[step.Name] = quantizable(step)
	}
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		if !layers[name] || !usable(ranges[name]) {
			return fmt.Errorf("layer %q cannot have the int8 range %v", name, ranges[name])
		}
	}
	m.ranges = ranges
	return nil
}

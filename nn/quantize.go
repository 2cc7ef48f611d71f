package nn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/safetensors"
)

const (
	calibrationImages = 10_000 // shared among the set's classes; enough to meet a rare one without labels
	calibrationBatch  = 8
)

// Quantize makes a copy of a model whose convolutions and dense layers multiply in int8, and whose
// zip is about a quarter of the size. It finds the range of each layer's input on up to 10,000
// images of the set, from its training part if it has one. Their labels need not be the model's.
//
// Layers whose rounding would cost accuracy stay in float32. It fails if no layer is left, or if the images
// show too few classes to tell.
// On a processor without int8, and for fine-tuning and export, the copy is a float32 model with rounded weights.
func Quantize(ctx context.Context, model *Model, images *data.Set) (*Model, error) {
	quantized, _, err := QuantizeAndCompare(ctx, model, images)
	return quantized, err
}

// QuantizeAndCompare is [Quantize], and also says how far the copy agrees with the model.
func QuantizeAndCompare(ctx context.Context, model *Model, images *data.Set) (*Model, Agreement, error) {
	images, err := calibrationSet(ctx, model, images)
	if err != nil {
		return nil, Agreement{}, err
	}
	loader, err := data.NewLoader(images, data.LoaderConfig{Batch: calibrationBatch})
	if err != nil {
		return nil, Agreement{}, err
	}
	quantized, compared, err := quantize(model, loader.Epoch(ctx, 0, 0))
	if err == nil {
		err = compared.checkCoverage(images)
	}
	if err != nil {
		return nil, Agreement{}, err
	}
	agreement := compared.agreement()
	for _, step := range quantized.steps {
		if _, inInt8 := quantized.ranges[step.Name]; quantizable(step) && !inInt8 {
			agreement.InFloat++
		}
	}
	return quantized, agreement, nil
}

func calibrationSet(ctx context.Context, model *Model, images *data.Set) (*data.Set, error) {
	if err := cmp.Or(model.Validate(), model.CheckHead()); err != nil {
		return nil, err
	}
	if images == nil || images.Len() == 0 {
		return nil, errors.New("quantizing needs some typical images")
	}
	if training := images.Only(data.Train); training.Len() > 0 {
		images = training
	}
	images, _ = images.PerClass(1+(calibrationImages-1)/max(len(images.Classes()), 1), 0)
	return images.Prepare(ctx, model.Preprocess, data.PrepareConfig{})
}

// QuantizeOn is [Quantize] for images that are already preprocessed, as [images, height, width, channels].
// It fails if a class is lost on them, but leaves it to the caller that they show every class.
func QuantizeOn(model *Model, images []float32) (*Model, error) {
	if err := cmp.Or(model.Validate(), model.CheckHead()); err != nil {
		return nil, err
	}
	if len(images) == 0 || len(images)%model.input.Size() != 0 {
		return nil, fmt.Errorf("%d values are not a whole number of %v images", len(images), model.input)
	}
	quantized, _, err := quantize(model, func(yield func(*data.Batch, error) bool) {
		for batch := range slices.Chunk(images, calibrationBatch*model.input.Size()) {
			if !yield(&data.Batch{Images: batch}, nil) {
				return
			}
		}
	})
	return quantized, err
}

// batches gives the same images each time that it is ranged over.
type batches = iter.Seq2[*data.Batch, error]

// layerRanges has the range of the input of each int8 layer, by its name.
type layerRanges = map[string][2]float32

func quantize(source *Model, images batches) (*Model, comparison, error) {
	float, err := source.Clone()
	if err != nil {
		return nil, nil, err
	}
	float.useRanges(nil)
	float.Scores, float.Optimiser, float.Checkpoint = nil, nil, nil
	g, err := graph.Of(float)
	if err != nil {
		return nil, nil, err
	}
	calibration, err := device.CPU.NewCalibration(g, backend.Options{Batch: calibrationBatch})
	if err != nil {
		return nil, nil, err
	}
	defer calibration.Close()
	q := quantizer{float: float, images: images}
	if q.before, err = float.answers(backend.NewRunner(calibration), images); err != nil {
		return nil, nil, err
	}
	whole, typical := float.rangesFrom(calibration)
	if len(whole) == 0 {
		return nil, nil, errors.New("no convolution or dense layer of the model got any input but zeros; calibrate on typical images")
	}
	// Whole ranges keep rare signals, and typical ones have finer levels, which networks such as
	// EfficientNet need. The images decide, and a tie goes to the ranges that clip nothing.
	best, err := q.try(whole)
	if err != nil {
		return nil, nil, err
	}
	other, err := q.try(typical)
	if err != nil {
		return nil, nil, err
	}
	if other.beats(best.comparison) {
		best = other
	}
	if best, err = q.keepNoisiestInFloat(best); err != nil {
		return nil, nil, err
	}
	return best.model, best.comparison, best.model.allowForRounding(float, images)
}

// quantizer makes int8 copies of a model, and compares them with it.
type quantizer struct {
	float  *Model
	images batches
	before []answer // the float model's
}

// attempt is one such copy.
type attempt struct {
	model *Model
	comparison
}

func (q quantizer) try(chosen layerRanges) (a attempt, err error) {
	if a.model, err = q.float.rounded(chosen); err == nil {
		a.comparison, err = a.model.compareWith(q.before, q.images)
	}
	return a, err
}

// rounded gives a copy in which the layers that have a range multiply in int8.
func (m *Model) rounded(chosen layerRanges) (*Model, error) {
	model, err := m.Clone()
	if err != nil {
		return nil, err
	}
	for _, step := range model.steps {
		if _, inInt8 := chosen[step.Name]; inInt8 {
			weight := step.params[0]
			copy(weight.Data, fromLevels(toLevels(safetensors.Tensor{Dims: weight.Dims, Data: weight.Data})).Data)
		}
	}
	model.useRanges(chosen)
	return model, nil
}

// rangesFrom gives two choices of ranges for the layers that can multiply in int8.
func (m *Model) rangesFrom(calibration backend.Calibration) (whole, typical layerRanges) {
	whole, typical = layerRanges{}, layerRanges{}
	pair := func(r graph.Range) [2]float32 { return [2]float32{r.Low, r.High} }
	for _, step := range m.steps {
		if !quantizable(step) {
			continue
		}
		weight := step.params[0]
		if all, most := pair(calibration.Range(weight)), pair(calibration.TypicalRange(weight)); usable(all) && usable(most) {
			whole[step.Name], typical[step.Name] = all, most
		}
	}
	return whole, typical
}

// Quantized reports whether the model came from [Quantize].
func (m *Model) Quantized() bool { return len(m.ranges) > 0 }

// quantizable leaves out depthwise convolutions, which have few weights and suffer most from rounding.
func quantizable(step Step) bool {
	switch op := step.lowered.(type) {
	case graph.Conv:
		return op.Groups == 1 || op.Weight.Dims[1] > 1
	case graph.Dense:
		return true
	}
	return false
}

// usable says whether a range holds zero, has a width, and is far from what float32 can hold.
func usable(r [2]float32) bool {
	return r[0] <= 0 && r[1] >= 0 && r[1]-r[0] > 1e-20 && r[1]-r[0] < 1e20
}

// useRanges makes int8 layers of those that are named, and of no others.
func (m *Model) useRanges(ranges layerRanges) {
	g := &graph.Graph{Nodes: append([]graph.Node{{Name: Input, Shape: graph.Shape(m.input)}}, graph.Layers(m)...)}
	g.SetRanges(func(name string, _ *graph.Param) graph.Range {
		return graph.Range{Low: ranges[name][0], High: ranges[name][1]}
	})
	m.ranges, m.network = ranges, graph.Hold(g)
}

// setRanges takes ranges from a file.
func (m *Model) setRanges(ranges layerRanges) error {
	layers := map[string]bool{}
	for _, step := range m.steps {
		layers[step.Name] = quantizable(step)
	}
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		if !layers[name] || !usable(ranges[name]) {
			return fmt.Errorf("layer %q cannot have the int8 range %v", name, ranges[name])
		}
	}
	m.useRanges(ranges)
	return nil
}

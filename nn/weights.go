package nn

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/safetensors"
	"github.com/cnn/cnn/internal/setting"
)

// Init is a way to draw the first weights of convolutions and dense layers.
type Init string

// The ways to draw weights. The empty Init is PyTorch.
const (
	// PyTorch draws weights and biases evenly within 1/sqrt(inputs), as torch.nn does.
	PyTorch Init = "pytorch"
	// He draws from a normal distribution of variance 2/inputs. Deep stacks without norms need it.
	He Init = "he"
	// Xavier draws from a normal distribution of variance 2/(inputs+outputs).
	Xavier Init = "xavier"
	// Whitening is for a first convolution. It is drawn as PyTorch is; training from scratch then sets it to
	// whiten the images' patches, and keeps it so. Two filters for each value of a patch lose nothing.
	Whitening Init = "whitening"
)

// filler sets the first values of a tensor.
type filler = func(values []float32, random *rand.Rand)

func constant(value float32) filler {
	return func(values []float32, _ *rand.Rand) {
		for i := range values {
			values[i] = value
		}
	}
}

func uniform(bound float64) filler {
	return func(values []float32, random *rand.Rand) {
		for i := range values {
			values[i] = float32(bound) * (2*random.Float32() - 1)
		}
	}
}

func normal(variance float64) filler {
	deviation := math.Sqrt(variance)
	return func(values []float32, random *rand.Rand) {
		for i := range values {
			values[i] = float32(deviation * random.NormFloat64())
		}
	}
}

// A source supplies the values of a tensor whose size is within the limits.
type source func(name string, dims []int, size int, fill filler) ([]float32, error)

// drawn makes new tensors, as far as the memory allows.
func drawn(seed uint64) source {
	var bytes int64
	return func(name string, _ []int, size int, fill filler) ([]float32, error) {
		// A plan copies the weights before it can tell that the rest does not fit.
		if bytes += 4 * int64(size); 2*bytes > limit.HeapBytes() {
			return nil, setting.Errorf("the weights so far take %.1f GB, too much to run in this machine's %.1f GB; use a smaller %s, or pool before it",
				float64(bytes)/(1<<30), float64(limit.Memory())/(1<<30), setting.Name("size"))
		}
		values := make([]float32, size)
		draw(values, name, fill, seed)
		return values, nil
	}
}

// draw gives each tensor a random stream of its own, so that one layer's size does not move another's values.
func draw(values []float32, name string, fill filler, seed uint64) {
	if fill != nil {
		stream := fnv.New64a()
		_, _ = stream.Write([]byte(name))
		fill(values, rand.New(rand.NewPCG(seed, stream.Sum64())))
	}
}

// undrawn is drawn for tensors of which most will be overwritten. They are zeros until drawStep is called.
func undrawn(seed uint64) (blank source, drawStep func(Step)) {
	allocate, fillers := drawn(seed), map[string]filler{}
	blank = func(name string, dims []int, size int, fill filler) ([]float32, error) {
		fillers[name] = fill
		return allocate(name, dims, size, nil)
	}
	return blank, func(step Step) {
		for _, param := range step.params {
			draw(param.Data, param.Name, fillers[param.Name], seed)
		}
	}
}

// stored hands out the given tensors without copying them.
func stored(tensors map[string]safetensors.Tensor) source {
	return func(name string, dims []int, _ int, _ filler) ([]float32, error) {
		tensor, found := tensors[name]
		if !found {
			return nil, fmt.Errorf("the weights have no %q", name)
		}
		if !slices.Equal(tensor.Dims, dims) {
			return nil, fmt.Errorf("%q has shape %v, where %v is needed", name, tensor.Dims, dims)
		}
		return tensor.Data, nil
	}
}

// weights hands operations their parameters. It keeps the first error, so that they need not check.
type weights struct {
	source source
	init   Init    // overrides each layer's own
	total  float64 // values so far, in all layers
	layer  string
	taken  []*graph.Param // by this layer
	err    error
}

func (w *weights) take(role string, fill filler, dims ...int) *graph.Param {
	param := &graph.Param{Name: w.layer + "." + role, Dims: slices.Clone(dims)}
	size := 1.0
	for _, dim := range dims {
		size *= float64(max(dim, 0))
	}
	w.total += size
	switch {
	case w.err != nil:
	case !(size >= 1):
		w.err = fmt.Errorf("its %s has the empty shape %v", role, dims)
	case w.total > limit.Parameters:
		w.err = setting.Errorf("its %s of %v takes the network over the limit of %d parameters; use a smaller %s, or pool before it",
			role, dims, limit.Parameters, setting.Name("size"))
	default:
		param.Data, w.err = w.source(param.Name, dims, int(size), fill)
	}
	w.taken = append(w.taken, param)
	return param
}

// project takes the weight, [outputs, inputs, kernel...], and any bias of a convolution or dense layer.
func (w *weights) project(init Init, withBias bool, groups int, dims ...int) (weight, bias *graph.Param) {
	taps := 1.0
	for _, side := range dims[2:] {
		taps *= float64(side)
	}
	inputs, outputs := float64(dims[1])*taps, float64(dims[0]/groups)*taps
	var fillWeight, fillBias filler
	switch init = cmp.Or(w.init, init, PyTorch); init {
	case PyTorch, Whitening:
		fillWeight = uniform(1 / math.Sqrt(inputs))
		fillBias = fillWeight
	case He:
		fillWeight = normal(2 / inputs)
	case Xavier:
		fillWeight = normal(2 / (inputs + outputs))
	default:
		w.err = fmt.Errorf("there is no initialisation %q; use %s, %s, %s or %s", init, PyTorch, He, Xavier, Whitening)
	}
	weight = w.take("weight", fillWeight, dims...)
	if withBias {
		bias = w.take("bias", fillBias, dims[0])
	}
	return weight, bias
}

// largestMagnitude is the largest absolute value, or NaN if there is one. Without their signs, floats
// are in the order of their bits, which are several times quicker to compare.
func largestMagnitude(values []float32) float32 {
	unsigned := func(value float32) uint32 { return math.Float32bits(value) << 1 }
	var largest uint32
	for ; len(values) >= 4; values = values[4:] {
		largest = max(largest, max(max(unsigned(values[0]), unsigned(values[1])), max(unsigned(values[2]), unsigned(values[3]))))
	}
	for _, value := range values {
		largest = max(largest, unsigned(value))
	}
	return math.Float32frombits(largest >> 1)
}

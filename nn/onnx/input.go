package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/setting"
)

// ErrNoPreprocess means that a file does not say what its network expects of an image. A wrong
// guess would give plausible but poor answers, so none is made.
var ErrNoPreprocess = errors.New("it does not state its preprocessing")

const scalingNames = "0..1, -1..1, 0..255, imagenet or caffe"

func missingPreprocess(scalesItself bool) error {
	hint := "PyTorch's and timm's pretrained models mostly take imagenet, and ToTensor alone gives 0..1"
	if scalesItself {
		hint = "The graph begins by scaling its input, so state only what came before that: for Keras's Rescaling, 0..255"
	}
	return setting.Errorf("%w; give the scaling that it was trained with, by %s %s, or by %s and %s. %s",
		ErrNoPreprocess, setting.Name("onnx-scaling"), scalingNames, setting.Name("onnx-mean"), setting.Name("onnx-std"), hint)
}

// Scaling gives one of the usual ways to scale pixels, for [Preprocess]: "0..1", "-1..1", "0..255",
// "imagenet" (torchvision's mean and deviation) or "caffe" (BGR less a mean, as Keras's ResNet and VGG take).
func Scaling(name string) (data.Preprocess, error) {
	switch name {
	case "0..1":
		return data.Preprocess{}, nil
	case "-1..1":
		return data.Preprocess{Mean: []float32{0.5}, Std: []float32{0.5}}, nil
	case "0..255":
		return data.Preprocess{Range: 255}, nil
	case "imagenet":
		return data.Preprocess{Mean: []float32{0.485, 0.456, 0.406}, Std: []float32{0.229, 0.224, 0.225}}, nil
	case "caffe":
		return data.Preprocess{Range: 255, BGR: true, Mean: []float32{103.939, 116.779, 123.68}}, nil
	}
	return data.Preprocess{}, fmt.Errorf("there is no scaling %q; use %s", name, scalingNames)
}

// completed fills in the size, and follows p with the scaling that the graph began with, if any.
func completed(p data.Preprocess, size graph.Shape, scaling *affine) data.Preprocess {
	p.Height, p.Width, p.Channels = size.H, size.W, size.C
	if scaling == nil || p.Validate() != nil {
		return p
	}
	at := func(values []float32, channel int, otherwise float64) float64 {
		if len(values) == 0 {
			return otherwise
		}
		return float64(values[channel%len(values)])
	}
	mean, std := make([]float32, size.C), make([]float32, size.C)
	for i := range size.C {
		deviation := at(p.Std, i, 1) / scaling.scale[i]
		mean[i], std[i] = float32(at(p.Mean, i, 0)-scaling.shift[i]*deviation), float32(deviation)
	}
	p.Mean, p.Std = mean, std
	return p
}

// findInput passes over the inputs that are weights, as in old files, or that nothing reads.
func (c *converter) findInput(g *graphProto) (*valueInfoProto, error) {
	read := map[string]bool{}
	for _, node := range g.Nodes {
		for _, name := range node.Inputs {
			read[name] = true
		}
	}
	inputs := slices.DeleteFunc(slices.Clone(g.Inputs), func(in *valueInfoProto) bool {
		return c.values[in.Name] != nil || !read[in.Name]
	})
	if len(inputs) != 1 {
		return nil, fmt.Errorf("it has the inputs %q; export it with one, the image", names(inputs))
	}
	return inputs[0], nil
}

// anyBatch stands for a batch of any size in shape arithmetic. It is a prime that no layer's size is.
const anyBatch = 1_000_003

// declaredShape is an input's shape, with 0 where any size will do.
func declaredShape(input *valueInfoProto) ([]int, error) {
	if input.Type == nil || input.Type.Tensor == nil || input.Type.Tensor.Shape == nil {
		return nil, fmt.Errorf("its input, %q, has no shape", input.Name)
	}
	if element := input.Type.Tensor.Element; !isFloat(element) {
		return nil, fmt.Errorf("its input, %q: %w", input.Name, unsupportedType(element))
	}
	var dims []int64
	for _, dim := range input.Type.Tensor.Shape.Dims {
		dims = append(dims, max(dim.Size, 0))
	}
	return clamped(dims), nil
}

// openChannels tells, for an input that does not state its channels, along which axis they lie and
// how many the first convolution takes. A transpose before that puts them last.
func (c *converter) openChannels(g *graphProto) (along, count int) {
	along = 1
	for _, node := range g.Nodes {
		if node.Operator == "Transpose" {
			along = 3
		} else if node.Operator == "Conv" && len(node.Inputs) > 1 {
			if weight, _ := c.values[node.Inputs[1]].(*constant); weight != nil && len(weight.dims) == 4 {
				return along, weight.dims[1] * (&call{node: node}).int("group", 1)
			}
			break
		}
	}
	return along, 3
}

// imageOf works out how the graph's input holds an image.
func (c *converter) imageOf(g *graphProto, input *valueInfoProto, s settings) (symbolic, error) {
	dims, err := declaredShape(input)
	if err != nil {
		return symbolic{}, err
	}
	given := cmp.Or(s.preprocess, &data.Preprocess{})
	isChannels := func(size int) bool { return size == 1 || size == 3 }
	if len(dims) == 4 && !isChannels(dims[1]) && !isChannels(dims[3]) {
		along, count := c.openChannels(g)
		dims[along] = cmp.Or(dims[along], given.Channels, count)
	}
	x := symbolic{order: channelsFirst}
	switch {
	case len(dims) == 4 && isChannels(dims[1]):
		x.size = graph.Shape{C: dims[1], H: dims[2], W: dims[3]}
	case len(dims) == 4 && isChannels(dims[3]):
		x.size, x.order = graph.Shape{H: dims[1], W: dims[2], C: dims[3]}, channelsLast
	case len(dims) == 3:
		x.size = graph.Shape{H: dims[1], W: dims[2], C: 1}
	case len(dims) == 2: // A grey image that was flattened beforehand.
		x.size = graph.Shape{C: 1}
	default:
		return x, fmt.Errorf("its input has shape %v, which is not a batch of images with 1 or 3 channels", dims)
	}
	x.size.H, x.size.W = cmp.Or(x.size.H, given.Height, s.size[0]), cmp.Or(x.size.W, given.Width, s.size[1])
	if x.size.H < 1 || x.size.W < 1 {
		return x, setting.Errorf("it does not state the size of its images; give it with %s HxW", setting.Name("onnx-size"))
	}
	wanted := graph.Shape{H: cmp.Or(given.Height, x.size.H), W: cmp.Or(given.Width, x.size.W), C: cmp.Or(given.Channels, x.size.C)}
	if wanted != x.size || len(dims) == 2 && dims[1] != x.size.Size() {
		return x, fmt.Errorf("its input has shape %v, which %v images do not fit", dims, wanted)
	}
	x.dims = []int{cmp.Or(dims[0], anyBatch)}
	switch len(dims) {
	case 2:
		x.dims = append(x.dims, dims[1])
	case 3:
		x.dims = append(x.dims, x.size.H, x.size.W)
	default:
		x.dims = x.dimsIn(x.order)
	}
	return x, nil
}

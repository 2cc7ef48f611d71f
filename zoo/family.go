package zoo

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/cnn/cnn/nn"
)

// Each family of timm's networks is one file: a table of its members' sizes, under timm's names for
// them, and the code that makes layers of a row. The layers have timm's names too, so that its weights load.

const throughONNX = "export it from Python with torch.onnx.export, and give the .onnx file"

// A member is a row of a family's table.
type member interface {
	// features is the network up to the vector that the classifier reads.
	features() nn.Layer
	// classifier is timm's name for the last dense layer.
	classifier() string
}

// members gives every row of every family.
func members() map[string]member {
	all := map[string]member{"vgg16": vgg16{}}
	include(all, resNets())
	include(all, efficientNets())
	include(all, mobileNets())
	include(all, convNeXts())
	include(all, vits())
	return all
}

func include[Row member](all map[string]member, table map[string]Row) {
	for name, row := range table {
		all[name] = row
	}
}

// classifying is the whole network, with an output for each class.
func classifying(m member) nn.Layer {
	return nn.Sequential(m.features(), nn.Named(m.classifier(), nn.Dense(nn.Classes)))
}

// findMember looks up one of timm's architectures.
func findMember(name string) (member, error) {
	if m, known := members()[name]; known {
		return m, nil
	}
	return nil, fmt.Errorf("%.80q is not one of the ResNets, ConvNeXts, EfficientNets, MobileNets and ViTs that open by name "+
		"(cnn zoo --timm lists them); %s", name, throughONNX)
}

// TimmArchitectures lists those that open as timm/ARCHITECTURE.TAG, in order.
func TimmArchitectures() []string { return slices.Sorted(maps.Keys(members())) }

// convNorm is a convolution with PyTorch's symmetric padding, and a batch norm.
func convNorm(convName, normName string, filters, kernel, stride, groups int) nn.Layer {
	conv := nn.Conv(filters, kernel, nn.Stride(stride), nn.Pad(kernel/2)).WithoutBias().Grouped(groups)
	return nn.Sequential(nn.Named(convName, conv), nn.Named(normName, nn.BatchNorm()))
}

// numbered names its blocks from 0, as PyTorch's Sequential does.
func numbered(name string, blocks int, block func(i int) nn.Layer) nn.Layer {
	layers := make([]nn.Layer, blocks)
	for i := range layers {
		layers[i] = nn.Named(strconv.Itoa(i), block(i))
	}
	return nn.Named(name, nn.Sequential(layers...))
}

// when is the layer, or nothing.
func when(wanted bool, layers ...nn.Layer) nn.Layer {
	if !wanted {
		return nn.Sequential()
	}
	return nn.Sequential(layers...)
}

// nearestEight rounds a number of channels to a multiple of 8.
func nearestEight(channels float64) int { return max(8, int(channels+4)/8*8) }

// divisible is timm's make_divisible: [nearestEight], but never a tenth or more below.
func divisible(channels float64) int {
	rounded := nearestEight(channels)
	if float64(rounded) < 0.9*channels {
		rounded += 8
	}
	return rounded
}

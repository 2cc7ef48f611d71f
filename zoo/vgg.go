package zoo

import (
	"fmt"

	"github.com/cnn/cnn/nn"
)

// vgg16 starts from He's weights: without norms, PyTorch's default fades to nothing over 16 layers.
type vgg16 struct{}

func (vgg16) classifier() string { return "head.fc" }

func (vgg16) features() nn.Layer {
	var layers []nn.Layer
	feature := func(layer nn.Layer) { layers = append(layers, nn.Named(fmt.Sprint("features.", len(layers)), layer)) }
	for i, convs := range []int{2, 2, 3, 3, 3} {
		for range convs {
			conv := nn.Conv(min(64<<i, 512), 3)
			conv.Init = nn.He
			feature(conv)
			feature(nn.ReLU())
		}
		feature(nn.MaxPool(2))
	}
	hidden := nn.DenseOp{Units: 4096, Bias: true, Init: nn.He}
	return nn.Sequential(append(layers,
		nn.Named("pre_logits.fc1", hidden), nn.ReLU(), nn.Named("pre_logits.fc2", hidden), nn.ReLU(),
	)...)
}

package nn

import (
	"github.com/cnn/cnn/internal/novelty"
	"github.com/cnn/cnn/internal/safetensors"
)

// Novelty is what a model stores to tell how unlike its training images a picture is. Training makes it.
// A prediction's novelty is a distance over Threshold, so a higher Threshold makes fewer pictures unfamiliar.
type Novelty = novelty.Detector

// noveltyTensor is the name of the only tensor in [noveltyEntry].
const noveltyTensor = "weights"

func noveltyTensors(n *Novelty) map[string]safetensors.Tensor {
	return map[string]safetensors.Tensor{noveltyTensor: {Dims: []int{len(n.Weights)}, Data: n.Weights}}
}

package train

import (
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/data/sample"
	"github.com/cnn/cnn/nn"
)

func whiteningConv(filters int) nn.ConvOp {
	conv := nn.Conv(filters, 2).WithoutBias()
	conv.Init = nn.Whitening
	return conv
}

// The layer's outputs are worked out here on every patch, after training.
func TestAWhiteningLayerGivesUncorrelatedOutputsOfVarianceOne(t *testing.T) {
	images, _ := must(sample.Fashion()).Only(data.Train).PerClass(10, 1)
	network := nn.Sequential(whiteningConv(8), nn.ReLU(), tinyNet())
	model := must(Fit(t.Context(), network, images, quickly(Epochs(1), HoldOut(0))...))
	weights, side := weightsOf(model, "conv1.weight"), model.Preprocess.Width

	var products [8][8]float64
	loader := must(data.NewLoader(must(images.Prepare(t.Context(), model.Preprocess, data.PrepareConfig{})), data.LoaderConfig{Batch: 1}))
	for image, err := range loader.Epoch(t.Context(), 0, 0) {
		check(t, err)
		for patch := range (side - 1) * (side - 1) {
			var outputs [8]float64
			for i, weight := range weights {
				outputs[i/4] += float64(weight * image.Images[(patch/(side-1)+i%4/2)*side+patch%(side-1)+i%2])
			}
			for i := range 64 {
				products[i/8][i%8] += outputs[i/8] * outputs[i%8] / float64(images.Len()*(side-1)*(side-1))
			}
		}
	}
	for i, row := range products {
		want := make([]float64, 8)
		want[i], want[i^1] = 1, -1
		if !slices.EqualFunc(row[:], want, func(a, b float64) bool { return math.Abs(a-b) < 0.1 }) {
			t.Errorf("output %d has the mean products %.2f, want %g", i, row, want)
		}
	}
}

func TestWhiteningIsOnlyForAFirstConvolution(t *testing.T) {
	for _, layer := range []nn.Layer{nn.Sequential(nn.Conv(3, 1), whiteningConv(24)), whiteningConv(24).Grouped(3), nn.DenseOp{Units: 4, Init: nn.Whitening}} {
		_, err := Fit(t.Context(), nn.Sequential(layer, nn.Dense(nn.Classes)), patches(5, 1, "red", "green"), quickly()...)
		wantError(t, err, "only for a convolution that is the first layer")
	}
}

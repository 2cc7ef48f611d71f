package train

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// whitens reports whether the run sets its first layer from the images, and then keeps it as it is.
func (r *run) whitens() bool {
	conv, is := r.model.Steps()[0].Op.(nn.ConvOp)
	return is && conv.Init == nn.Whitening && !r.pretrained && r.init == ""
}

// whiten gives such a layer its weights. Neighbouring pixels and colours are so alike that without it, the
// small differences between them, which are the edges, would take the next layer many steps to find.
func (r *run) whiten(ctx context.Context) error {
	if !r.whitens() || r.saved != nil {
		return nil
	}
	conv := graph.Layers(r.model)[0].Op.(graph.Conv)
	patches, err := samplePatches(ctx, r.images.train, conv.Kernel, r.seed)
	if err != nil {
		return err
	}
	if err := setWhitening(conv.Weight.Data, patches); err != nil {
		return err
	}
	if conv.Bias != nil {
		clear(conv.Bias.Data)
	}
	return r.broadcastWeights()
}

// samplePatches gives random patches of random images, each as a row in a filter's order, [channels, height, width].
func samplePatches(ctx context.Context, images *data.Set, kernel [2]int, seed uint64) (*mat.Dense, error) {
	const mostImages, count = 256, 1 << 14
	pre, random := images.Preprocess(), rand.New(rand.NewPCG(seed, 0))
	sample := images.Subset(random.Perm(images.Len())[:min(images.Len(), mostImages)])
	loader, err := data.NewLoader(sample, data.LoaderConfig{Batch: 1})
	if err != nil {
		return nil, err
	}
	var values []float64
	for image, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return nil, err
		}
		for range count / sample.Len() {
			top, left := random.IntN(max(pre.Height-kernel[0], 0)+1), random.IntN(max(pre.Width-kernel[1], 0)+1)
			for i := range pre.Channels * kernel[0] * kernel[1] {
				channel, y, x := i/kernel[1]/kernel[0], min(top+i/kernel[1]%kernel[0], pre.Height-1), min(left+i%kernel[1], pre.Width-1)
				values = append(values, float64(image.Images[(y*pre.Width+x)*pre.Channels+channel]))
			}
		}
	}
	width := pre.Channels * kernel[0] * kernel[1]
	return mat.NewDense(len(values)/width, width, values), nil
}

// setWhitening fills filters with the patches' principal axes, the strongest first, each scaled to give a variance
// of 1. Each comes with both signs, so that a ReLU after it loses nothing. Any further filters stay as they are.
func setWhitening(filters []float32, patches *mat.Dense) error {
	const floor = 5e-4 // on the variances, so that an axis with nothing but noise is not blown up
	count, width := patches.Dims()
	var moments mat.SymDense
	moments.SymOuterK(1/float64(count), patches.T())
	var eigen mat.EigenSym
	if !eigen.Factorize(&moments, true) {
		return errors.New("the first layer cannot be whitened, since no principal axes were found for the images' patches; choose another init")
	}
	var axes mat.Dense
	eigen.VectorsTo(&axes)
	variances := eigen.Values(nil) // rising
	for f, filter := range slices.Collect(slices.Chunk(filters[:min(len(filters), 2*width*width)], width)) {
		axis, sign := width-1-f/2, float64(1-2*(f%2))
		for i := range filter {
			filter[i] = float32(sign * axes.At(i, axis) / math.Sqrt(variances[axis]+floor))
		}
	}
	return nil
}

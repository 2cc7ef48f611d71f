package train

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/data"
)

// likeness is the share of a sample whose nearest neighbour, pixel by pixel, has their own class.
// Where it is high a very small network learns all that there is to learn, in far less time.
func likeness(ctx context.Context, images *data.Set) (float64, error) {
	const most, side = 1000, 14
	sample, _ := images.PerClass(max(most/len(images.Classes()), 2), 0)
	sample, err := sample.Prepare(ctx, data.Preprocess{Height: side, Width: side, Channels: 1}, data.PrepareConfig{})
	if err != nil {
		return 0, err
	}
	count := sample.Len()
	loader, err := data.NewLoader(sample, data.LoaderConfig{Batch: count})
	if err != nil {
		return 0, err
	}
	alike := 0
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return 0, err
		}
		pixels := blas32.General{Rows: count, Cols: side * side, Stride: side * side, Data: batch.Images}
		dots := blas32.General{Rows: count, Cols: count, Stride: count, Data: make([]float32, count*count)}
		blas32.Gemm(blas.NoTrans, blas.Trans, 1, pixels, pixels, 0, dots)
		for i, label := range batch.Labels {
			nearness := slices.Clone(dots.Data[i*count:][:count])
			for j := range nearness {
				nearness[j] -= dots.Data[j*count+j] / 2 // half the squared distance, negated, plus a constant
			}
			if nearness[i] = -math.MaxFloat32; batch.Labels[argmax(nearness)] == label {
				alike++
			}
		}
	}
	return ratio(alike, count), nil
}

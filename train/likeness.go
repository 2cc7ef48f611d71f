package train

import (
	"context"
	"errors"
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/cnn/cnn/data"
)

// likeness is the share of a sample whose nearest neighbour, pixel by pixel, has their own class.
// Where it is high a very small network learns all that there is to learn, in far less time.
func likeness(ctx context.Context, images *data.Set, range16 data.Range16) (float64, error) {
	const most, side = 1000, 14
	sample, _ := images.PerClass(max(most/len(images.Classes()), 2), 0)
	sample, err := sample.Prepare(ctx, data.Preprocess{Height: side, Width: side, Channels: 1, Range16: range16}, data.PrepareConfig{})
	if _, unreadable := errors.AsType[*data.UnreadableError](err); unreadable {
		return 0, nil // Reading all the images decides whether enough are left.
	}
	if err != nil || sample.Len() < 2 {
		return 0, err
	}
	loader, err := data.NewLoader(sample, data.LoaderConfig{Batch: sample.Len()})
	if err != nil {
		return 0, err
	}
	alike := 0
	for batch, err := range loader.Epoch(ctx, 0, 0) {
		if err != nil {
			return 0, err
		}
		for image, neighbour := range nearestNeighbours(batch.Images, side*side) {
			if batch.Labels[image] == batch.Labels[neighbour] {
				alike++
			}
		}
	}
	return ratio(alike, sample.Len()), nil
}

// nearestNeighbours gives, for each row of values, the nearest of the others.
func nearestNeighbours(values []float32, width int) []int {
	count := len(values) / width
	rows := blas32.General{Rows: count, Cols: width, Stride: width, Data: values}
	dots := blas32.General{Rows: count, Cols: count, Stride: count, Data: make([]float32, count*count)}
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, rows, rows, 0, dots)
	nearest, nearness := make([]int, count), make([]float32, count)
	for i := range nearest {
		for j := range nearness { // half the squared distance, negated, plus a constant
			nearness[j] = dots.Data[i*count+j] - dots.Data[j*count+j]/2
		}
		nearness[i] = -math.MaxFloat32
		nearest[i] = argmax(nearness)
	}
	return nearest
}

package train

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/graph"
)

// features are what a backbone makes of the training images.
type features struct {
	shape  graph.Shape
	values []float32 // [len(labels), shape.Size()]
	labels []int
}

func (f *features) row(i int) []float32 { return f.values[i*f.shape.Size():][:f.shape.Size()] }

// toLayerOrder makes each row a vector in the order that a dense layer's weights have: channel first.
func (f *features) toLayerOrder() {
	pixels, channels := f.shape.H*f.shape.W, f.shape.C
	before := make([]float32, f.shape.Size())
	for row := range slices.Chunk(f.values, len(before)) {
		copy(before, row)
		for k, value := range before {
			row[k%channels*pixels+k/channels] = value
		}
	}
	f.shape = graph.Shape{H: 1, W: 1, C: len(before)}
}

// times gives a dense layer's logits for every image.
func (f *features) times(weight, bias []float32) []float32 {
	logits := make([]float32, 0, len(f.labels)*len(bias))
	for row := range slices.Chunk(f.values, f.shape.Size()) {
		for class, sum := range bias {
			for k, w := range weight[class*len(row):][:len(row)] {
				sum += w * row[k]
			}
			logits = append(logits, sum)
		}
	}
	return logits
}

// standardise replaces each feature by (feature - mean) * scale, so that rows have about the given length.
func (f *features) standardise(length float64) (mean, scale []float32) {
	width, count := f.shape.Size(), float64(len(f.labels))
	sums, squares := make([]float64, width), make([]float64, width)
	for row := range slices.Chunk(f.values, width) {
		for k, value := range row {
			sums[k] += float64(value)
			squares[k] += float64(value) * float64(value)
		}
	}
	variances, total := make([]float64, width), 0.0
	for k := range width {
		variances[k] = max(squares[k]/count-sums[k]*sums[k]/(count*count), 0)
		total += variances[k]
	}
	floor := 0.1*total/float64(width) + 1e-12 // A feature that is nearly always off must not be blown up.
	mean, scale = make([]float32, width), make([]float32, width)
	for k := range width {
		mean[k], scale[k] = float32(sums[k]/count), float32(length/math.Sqrt((variances[k]+floor)*float64(width)))
	}
	for row := range slices.Chunk(f.values, width) {
		for k := range row {
			row[k] = (row[k] - mean[k]) * scale[k]
		}
	}
	return mean, scale
}

// unstandardise makes a dense layer that was fitted to standardised features take them as they were.
func unstandardise(weight, bias, mean, scale []float32) {
	for unit := range bias {
		row, shift := weight[unit*len(mean):][:len(mean)], float64(bias[unit])
		for k := range row {
			row[k] *= scale[k]
			shift -= float64(row[k]) * float64(mean[k])
		}
		bias[unit] = float32(shift)
	}
}

// beside gives each image's features followed by its others.
func (f *features) beside(others *features) *features {
	both := &features{shape: graph.Shape{H: 1, W: 1, C: f.shape.C + others.shape.C}, labels: others.labels}
	both.values = make([]float32, 0, len(f.values)+len(others.values))
	for i := range others.labels {
		both.values = append(append(both.values, f.row(i)...), others.row(i)...)
	}
	return both
}

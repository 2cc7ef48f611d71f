// Package head does closed-form work on a backbone's features: standardising, decision trees, ridge
// regression and nearest neighbours. It knows no network. Labels are class numbers, one for each row.
package head

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Matrix holds a row of features for each image.
type Matrix struct {
	Width  int
	Values []float32 // [rows, Width]
}

// NewMatrix makes one of zeros.
func NewMatrix(rows, width int) Matrix { return Matrix{width, make([]float32, rows*width)} }

// Rows is the number of images.
func (m Matrix) Rows() int { return len(m.Values) / m.Width }

// Row is one image's features, in place.
func (m Matrix) Row(i int) []float32 { return m.Values[i*m.Width:][:m.Width] }

// Set copies features into a row.
func (m Matrix) Set(i int, features []float32) { copy(m.Row(i), features) }

// Hasher gives a [Matrix.Set] for empty rows and vectors of any one length. It is feature hashing: what is
// too long wraps around with random signs, which keeps distances well enough.
func (m Matrix) Hasher(length int) func(i int, features []float32) {
	random, signs := rand.New(rand.NewPCG(0, 0)), make([]float32, length)
	for k := range signs {
		signs[k] = float32(2*random.IntN(2) - 1)
	}
	return func(i int, features []float32) {
		row := m.Row(i)
		for k, sign := range signs {
			row[k%len(row)] += sign * features[k]
		}
	}
}

// Concatenate puts matrices of equal height side by side.
func Concatenate(parts []Matrix) (whole Matrix) {
	for _, part := range parts {
		whole.Width += part.Width
	}
	whole.Values = make([]float32, 0, parts[0].Rows()*whole.Width)
	for i := range parts[0].Rows() {
		for _, part := range parts {
			whole.Values = append(whole.Values, part.Row(i)...)
		}
	}
	return whole
}

// ToChannelsFirst reorders each row from [pixels, channels] to [channels, pixels], as a dense layer's weights are.
func (m Matrix) ToChannelsFirst(channels int) {
	pixels, before := m.Width/channels, make([]float32, m.Width)
	for row := range slices.Chunk(m.Values, m.Width) {
		copy(before, row)
		for k, value := range before {
			row[k%channels*pixels+k/channels] = value
		}
	}
}

// Dense applies a dense layer, whose weight is [len(bias), Width], to every row.
func (m Matrix) Dense(weight, bias []float32) Matrix {
	logits := make([]float32, 0, m.Rows()*len(bias))
	for row := range slices.Chunk(m.Values, m.Width) {
		for class, sum := range bias {
			for k, w := range weight[class*len(row):][:len(row)] {
				sum += w * row[k]
			}
			logits = append(logits, sum)
		}
	}
	return Matrix{len(bias), logits}
}

// Scaling is what [Matrix.Standardise] did to each feature: (feature - mean) * scale.
type Scaling struct{ mean, scale []float32 }

// Standardise centres the features in place, and scales them so that rows have about the given length.
func (m Matrix) Standardise(length float64) Scaling {
	width, count := m.Width, float64(m.Rows())
	sums, squares := make([]float64, width), make([]float64, width)
	for row := range slices.Chunk(m.Values, width) {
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
	mean, scale := make([]float32, width), make([]float32, width)
	for k := range width {
		mean[k], scale[k] = float32(sums[k]/count), float32(length/math.Sqrt((variances[k]+floor)*float64(width)))
	}
	for row := range slices.Chunk(m.Values, width) {
		for k := range row {
			row[k] = (row[k] - mean[k]) * scale[k]
		}
	}
	return Scaling{mean, scale}
}

// FoldInto makes a dense layer that was fitted to the standardised features take them as they were.
func (s Scaling) FoldInto(weight, bias []float32) {
	for unit := range bias {
		row, shift := weight[unit*len(s.mean):][:len(s.mean)], float64(bias[unit])
		for k := range row {
			row[k] *= s.scale[k]
			shift -= float64(row[k]) * float64(s.mean[k])
		}
		bias[unit] = float32(shift)
	}
}

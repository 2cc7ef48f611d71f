package head

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// NeighbourAccuracy is the share of the rows whose nearest neighbour has their own label. It takes
// two rows at least, and memory for every pair.
func NeighbourAccuracy(m Matrix, labels []int) float64 {
	right := 0
	for i, neighbour := range nearestNeighbours(m) {
		if labels[i] == labels[neighbour] {
			right++
		}
	}
	return float64(right) / float64(len(labels))
}

// nearestNeighbours gives, for each row, the first of the nearest others.
func nearestNeighbours(m Matrix) []int {
	count := m.Rows()
	rows := blas32.General{Rows: count, Cols: m.Width, Stride: m.Width, Data: m.Values}
	dots := blas32.General{Rows: count, Cols: count, Stride: count, Data: make([]float32, count*count)}
	blas32.Gemm(blas.NoTrans, blas.Trans, 1, rows, rows, 0, dots)
	nearest := make([]int, count)
	for i := range nearest {
		best := float32(-math.MaxFloat32)
		for j := range count {
			nearness := dots.Data[i*count+j] - dots.Data[j*count+j]/2 // half the squared distance, negated, plus a constant
			if j != i && nearness > best {
				nearest[i], best = j, nearness
			}
		}
	}
	return nearest
}

// Products of small matrices that are not weights, on the GEMM kernels: [M,K] x [K,N] -> [M,N].

package cpu

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// leftMatrix has value (i,k) at data[rows[i]+columns[k]], so transposing it costs nothing.
type leftMatrix struct {
	data          []float32
	rows, columns []int32
}

func (m leftMatrix) transposed() leftMatrix { return leftMatrix{m.data, m.columns, m.rows} }

// rowMatrix has evenly spaced rows of width values, which are whole vectors.
type rowMatrix struct {
	data          []float32
	rows          []int32 // 0, stride, 2·stride and so on; there may be more than are used
	stride, width int
}

// from leaves out the rows before the given one.
func (m rowMatrix) from(row int) rowMatrix {
	m.data = m.data[row*m.stride:]
	return m
}

// setProduct sets m to a·b.
func (m rowMatrix) setProduct(w *plan.Worker, a leftMatrix, b rowMatrix) { m.product(w, a, b, false) }

// addProduct adds a·b to m.
func (m rowMatrix) addProduct(w *plan.Worker, a leftMatrix, b rowMatrix) { m.product(w, a, b, true) }

func (m rowMatrix) product(w *plan.Worker, a leftMatrix, b rowMatrix, add bool) {
	for column := 0; column < m.width; column += w.MaxWidth() {
		g := kernel.Gemm{
			A: a.data, Rows: a.rows, Depth: a.columns, B: b.data[column:], StrideB: b.stride,
			C: m.data[column:], Out: m.rows[:len(a.rows)], Width: min(m.width-column, w.MaxWidth()),
		}
		if add {
			g.Add = g.C
		}
		w.Gemm(&g)
	}
}

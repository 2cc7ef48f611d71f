// Package winograd derives the matrices of Winograd's minimal filtering.
//
// A tile of outputs is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A for a filter g and a patch d of the input, which
// takes one multiplication for each value of the patch. The filter's gradient is
// Gᵀ[(A dy Aᵀ) ⊙ (Bᵀ d B)]G.
package winograd

// Tile is F(Outputs x Outputs, Kernel x Kernel).
type Tile struct{ Outputs, Kernel int }

// Tiles lists the tiles that have kernels. Patches wider than 8 lose too much accuracy in float32.
var Tiles = []Tile{{7, 2}, {2, 3}, {4, 3}, {5, 3}, {6, 3}, {3, 4}, {5, 4}, {2, 5}, {4, 5}}

// Patch is the side of the input patch that a tile reads.
func (t Tile) Patch() int { return t.Outputs + t.Kernel - 1 }

// SuitsBFloat16 reports whether the tile's products may be made in bfloat16. That has 1.7 times the
// error of a direct convolution in bfloat16 with a patch of 4, 5 times with one of 6, and 20 with one of 8.
func (t Tile) SuitsBFloat16() bool { return t.Patch() <= 6 }

// points are where the polynomials are evaluated, besides infinity. Opposite ones sit side by side,
// where the generator looks for shared sums.
func (t Tile) points() []float64 {
	if t.Patch() == 6 {
		return []float64{0, 0.625, -0.625, 1.5, -1.5} // under half the error of the usual ±1 and ±2
	}
	return []float64{0, 1, -1, 2, -2, 0.5, -0.5}[:t.Patch()-1]
}

// Stage names one of a tile's transforms.
type Stage int

// The stages, each with its matrix.
const (
	Input          Stage = iota // Bᵀ
	Filter                      // G
	Output                      // Aᵀ
	OutputGradient              // A
	FilterGradient              // Gᵀ
	Stages                      // their number
)

// Matrix is [rows][columns]. A stage maps a square x to M x Mᵀ.
type Matrix [][]float64

// Matrix builds a stage's matrix by the Cook-Toom construction.
func (t Tile) Matrix(stage Stage) Matrix {
	points := t.points()
	switch stage {
	case Input:
		m := make(Matrix, t.Patch())
		for i := range m {
			m[i] = vanishing(points, i)
		}
		return m
	case Filter:
		m := powers(points, t.Kernel)
		for i, point := range points {
			divisor := 1.0
			for j, other := range points {
				if j != i {
					divisor *= point - other
				}
			}
			for k := range m[i] {
				m[i][k] /= divisor
			}
		}
		return m
	case OutputGradient:
		return powers(points, t.Outputs)
	case Output:
		return t.Matrix(OutputGradient).transposed()
	default:
		return t.Matrix(Filter).transposed()
	}
}

// vanishing gives the coefficients, lowest first, of the monic polynomial that is zero at every
// point but points[except].
func vanishing(points []float64, except int) []float64 {
	coefficients := make([]float64, len(points)+1)
	coefficients[0] = 1
	for i, point := range points {
		if i == except {
			continue
		}
		for k := len(points); k > 0; k-- {
			coefficients[k] = coefficients[k-1] - point*coefficients[k]
		}
		coefficients[0] *= -point
	}
	return coefficients
}

// powers evaluates a polynomial of n coefficients at each point and at infinity.
func powers(points []float64, n int) Matrix {
	m := newMatrix(len(points)+1, n)
	for i, point := range points {
		m[i][0] = 1
		for k := 1; k < n; k++ {
			m[i][k] = m[i][k-1] * point
		}
	}
	m[len(points)][n-1] = 1
	return m
}

func newMatrix(rows, columns int) Matrix {
	m := make(Matrix, rows)
	for i := range m {
		m[i] = make([]float64, columns)
	}
	return m
}

func (m Matrix) transposed() Matrix {
	t := newMatrix(len(m[0]), len(m))
	for i, row := range m {
		for j, value := range row {
			t[j][i] = value
		}
	}
	return t
}

// Dynamic quantisation of a product's operands: [M,K] float32 -> [M,K] int16 and a step for each row, and
// [K,N] float32 -> [K/2,N,2] int16 and a step for each column. AVX2 multiplies these at twice the rate of float32.

package kernel

import "math"

// Each row and column is scaled to a Euclidean length, so by the Cauchy-Schwarz inequality no sum
// overflows an int32. A value is then off by √K/110,000 of a typical one: 0.03% for K = 1,024.
const (
	Int16Length = 32000 // leaves room for the rounding of a row of any length
	// LeastSquares is added to each sum of squares, so that zeros too have a step.
	LeastSquares = 1e-30
)

// Quantise holds the arguments of [Set.QuantiseRows] and [Set.QuantiseColumns].
type Quantise struct {
	Out, X   []float32
	Channels int // whole vectors

	// Row i is a run of Channels at X[From[i]+tap] for each tap. It goes to Out[To[i]], which may be
	// where it is if there is one tap.
	From, To, Taps []int32

	Pairs int // of rows, which follow each other without gaps
}

// QuantiseRows gives left operands for [Int16]. A row's step follows its last word.
func (s *Set) QuantiseRows(q *Quantise) {
	if len(q.From) > 0 {
		s.routines.QuantiseRows(onStack(q))
	}
}

// QuantiseColumns gives a right operand for [Int16]. A row of steps follows its last row. Out may be X.
func (s *Set) QuantiseColumns(q *Quantise) { s.routines.QuantiseColumns(onStack(q)) }

// quantiseLine writes the pairs of n values, and then their step, so many words apart.
func quantiseLine(out []float32, stride, n int, value func(i int) float32) {
	squares := float32(LeastSquares)
	for i := range n {
		squares += value(i) * value(i)
	}
	step := float32(math.Sqrt(float64(squares))) / Int16Length
	level := func(i int) uint32 { return uint32(uint16(int16(math.RoundToEven(float64(value(i) / step))))) }
	for i := range n / 2 {
		out[i*stride] = math.Float32frombits(level(2*i) | level(2*i+1)<<16)
	}
	out[n/2*stride] = step
}

func quantiseRowsTwin(q *Quantise) {
	for row, from := range q.From {
		quantiseLine(q.Out[q.To[row]:], 1, len(q.Taps)*q.Channels, func(i int) float32 {
			return q.X[int(from+q.Taps[i/q.Channels])+i%q.Channels]
		})
	}
}

func quantiseColumnsTwin(q *Quantise) {
	for column := range q.Channels {
		quantiseLine(q.Out[column:], q.Channels, 2*q.Pairs, func(i int) float32 { return q.X[i*q.Channels+column] })
	}
}

// int16Sum is one sum of a product of such operands, which start at a and b.
func (g *Gemm) int16Sum(a, b int) float32 {
	var sum int32
	words := len(g.Depth)
	for k := range words {
		x, y := math.Float32bits(g.A[a+k]), math.Float32bits(g.B[b+k*g.Width])
		sum += int32(int16(x))*int32(int16(y)) + int32(int16(x>>16))*int32(int16(y>>16))
	}
	return float32(sum) * g.B[b+words*g.Width] * g.A[a+words]
}

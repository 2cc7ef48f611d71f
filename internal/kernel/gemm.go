// Indirect (implicit) GEMM with a fused epilogue: [M,K] x [K,N] -> [M,N], a register tile at a time.
// The depthwise form multiplies each column by a channel of its own: [M,K,N] x [K,N] -> [M,N].

package kernel

import "math"

// Gemm holds the arguments of a matrix product whose left operand is read through offsets:
//
//	C[Out[i]+j] = f(Σₖ A[Rows[i]+Depth[k]] · B[k·StrideB+j] + Bias[j] + Add[Out[i]+j])
//
// With pixels in Rows and a filter's taps in Depth it is a convolution, read in place. With the
// tables swapped it is that convolution's weight gradient. In [Int16], Depth must count from 0 to a
// multiple of four, and StrideB be Width. With the weights of [GroupBytes], StrideB must be Width too,
// and the length of Depth a multiple of [GroupSteps].
type Gemm struct {
	A, B, C          []float32
	Rows, Out, Depth []int32
	StrideB          int
	Width            int // values in a row of C

	Precision  Precision
	Scale      []float32  // for each column, in Int8
	Bias, Add  []float32  // nil for none; Add may be C
	Activation Activation // f, which must be one that [Activation.FitsGemm]
	// Out counts the values of C and Add, whatever their size. Only float32 can repeat.
	FormatC, FormatAdd Format

	// The product is made Repeats times. A and B move by their steps, and C, Scale, Bias and Add by StepC.
	Repeats, StepA, StepB, StepC int

	Ahead []float32 // prefetched meanwhile

	tiles, aheadStep int
	signed, grouped  bool // A's bytes are signed, and B's grouped
	second           int  // how far on in Out the second rows of pairs are
}

// MaxWidth is the widest row that [Set.Gemm] makes.
func (s *Set) MaxWidth() int { return len(s.routines.Gemm[Float32]) * s.Lanes }

// TileRows is the number of rows of the given number of vectors that fit in the registers.
func (s *Set) TileRows(vectors int) int { return len(s.routines.Gemm[Float32][vectors-1]) }

// Gemm computes g.
func (s *Set) Gemm(g *Gemm) {
	g.signed, g.grouped = s.isa.SignedBytes, s.isa.GroupedBytes && g.Precision == Int8
	if adjacent := s.routines.Adjacent[g.Precision]; g.Width == s.Lanes && adjacent != nil && startsAdjacent(g.Depth) {
		g.tile(adjacent, len(g.Depth)/2)
		return
	}
	fetches := len(g.Depth)
	if g.Precision == Int16 {
		fetches /= 4
	} else if g.grouped {
		fetches /= GroupSteps
	}
	g.tile(s.routines.Gemm[g.Precision][g.Width/s.Lanes-1], fetches)
}

// startsAdjacent reports whether the first offsets are two pairs of neighbours. Shorter runs leave too many without a partner.
func startsAdjacent(depth []int32) bool {
	return len(depth) >= 4 && depth[1] == depth[0]+1 && depth[3] == depth[2]+1
}

// Depthwise is Gemm for depthwise convolution: column j reads A[Rows[i]+Depth[k]+j].
func (s *Set) Depthwise(g *Gemm) { g.tile(s.routines.Depthwise[g.Width/s.Lanes-1], len(g.Depth)) }

// HasPairs reports whether the set has [Set.Pairs].
func (s *Set) HasPairs() bool { return s.routines.Pairs[Float32] != nil }

// Pairs is Gemm for a Width of one vector, which needs a load for each product and is bound by them.
// Here each entry of Rows stands for two rows, which read adjacent values of A with one load. Out has
// the places of all first rows and then of all second ones, with -1 for a row that is not wanted.
// There must be some depth, and only float32 results with no Bias or Activation.
func (s *Set) Pairs(g *Gemm) {
	g.second = len(g.Out) / 2
	g.tile(s.routines.Pairs[g.Precision], len(g.Depth))
}

func pairTwins(most int) (twins []func(*Gemm)) {
	for height := 1; height <= most; height++ {
		twins = append(twins, func(g *Gemm) {
			for i := range 2 * g.tiles * height {
				row := *g
				row.A, row.Rows, row.Out, row.tiles = g.A[i%2:], g.Rows[i/2:], g.Out[i%2*g.second+i/2:], 1
				if row.Out[0] >= 0 {
					gemmTwin(&row, 1, g.Width, false)
				}
			}
		})
	}
	return twins
}

// tile covers the rows with tiles whose heights differ by one at most, so that none is wastefully low.
// The routines prefetch so many times in each tile.
func (g *Gemm) tile(byHeight []func(*Gemm), fetches int) {
	rows, out, ahead := g.Rows, g.Out, g.Ahead
	if len(rows) == 0 {
		return
	}
	tiles := (len(rows) + len(byHeight) - 1) / len(byHeight)
	height, taller := len(rows)/tiles, len(rows)%tiles
	g.Repeats, g.aheadStep = max(g.Repeats, 1), 0
	if len(ahead) == 0 {
		g.Ahead = g.B
	} else {
		const cacheLine = 16
		g.aheadStep = min(len(ahead)/(tiles*fetches*g.Repeats+1)+1, cacheLine)
	}
	if taller > 0 {
		g.tiles = taller
		byHeight[height](onStack(g))
		g.Rows, g.Out = rows[taller*(height+1):], out[taller*(height+1):]
		if fetched := taller * fetches * g.Repeats * g.aheadStep; fetched < len(ahead) {
			g.Ahead = ahead[fetched:]
		}
	}
	g.tiles = tiles - taller
	byHeight[height-1](onStack(g))
	g.Rows, g.Out, g.Ahead = rows, out, ahead
}

func (s *Set) addGemmTwins() {
	heights := func(most, width int, depthwise bool) (twins []func(*Gemm)) {
		for height := 1; height <= most; height++ {
			twins = append(twins, func(g *Gemm) { gemmTwin(g, height, width, depthwise) })
		}
		return twins
	}
	for i, rows := range s.isa.Heights {
		s.routines.Gemm[Float32] = append(s.routines.Gemm[Float32], heights(rows, (i+1)*s.Lanes, false))
		s.routines.Depthwise = append(s.routines.Depthwise, heights(rows, (i+1)*s.Lanes, true))
	}
	for _, p := range s.isa.Narrow { // a twin looks at the precision itself
		s.routines.Gemm[p] = s.routines.Gemm[Float32]
	}
	if r := &s.routines; s.isa.RowPairs {
		r.Pairs[Float32], r.Pairs[BFloat16] = pairTwins(s.TileRows(1)), pairTwins(s.TileRows(1))
	}
}

func gemmTwin(g *Gemm, height, width int, depthwise bool) {
	for repeat := range g.Repeats {
		for i, row := range g.Rows[:g.tiles*height] {
			for column := 0; column < width; column += 4 {
				var sums [4]float32
				a, b, c := repeat*g.StepA+int(row), repeat*g.StepB+column, repeat*g.StepC+column
				switch {
				case depthwise:
					sums = g.fourSums(a+column, b, 1)
				case g.Precision == Float32:
					sums = g.fourSums(a, b, 0)
				case g.Precision == Int16:
					for j := range sums {
						sums[j] = g.int16Sum(a, b+j)
					}
				case g.grouped:
					for j := range sums {
						sums[j] = float32(g.groupedSum(a, b+j)) * g.Scale[c+j]
					}
				default:
					for j := range sums {
						sums[j] = g.narrowSum(a, b+j, c+j)
					}
				}
				g.epilogue(sums, int(g.Out[i]), c)
			}
		}
	}
}

// fourSums is four neighbouring columns of a row. Each reads A so much further than the one before.
func (g *Gemm) fourSums(a, b, further int) [4]float32 {
	var s0, s1, s2, s3 float32
	for _, offset := range g.Depth {
		x, y := g.A[a+int(offset):], g.B[b:b+4]
		s0, s1, s2, s3 = s0+x[0]*y[0], s1+x[further]*y[1], s2+x[2*further]*y[2], s3+x[3*further]*y[3]
		b += g.StrideB
	}
	return [4]float32{s0, s1, s2, s3}
}

func (g *Gemm) epilogue(sums [4]float32, row, column int) {
	for j, sum := range sums {
		if g.Bias != nil {
			sum += g.Bias[column+j]
		}
		if g.Add != nil {
			sum += g.FormatAdd.get(g.Add, row+column+j)
		}
		g.FormatC.set(g.C, row+column+j, g.Activation.value(sum))
	}
}

// narrowSum is one sum of a product of packed operands, which start at a and b.
func (g *Gemm) narrowSum(a, b, column int) float32 {
	var sum float32
	var integer int32
	for k, offset := range g.Depth {
		x, y := math.Float32bits(g.A[a+int(offset)]), math.Float32bits(g.B[b+k*g.StrideB])
		if g.Precision == BFloat16 {
			sum += math.Float32frombits(x>>16<<16)*math.Float32frombits(y>>16<<16) + math.Float32frombits(x<<16)*math.Float32frombits(y<<16)
			continue
		}
		for shift := 0; shift < 32; shift += 8 {
			integer += byteLevel(x>>shift, g.signed) * int32(int8(y>>shift))
		}
	}
	if g.Precision == Int8 {
		return float32(integer) * g.Scale[column]
	}
	return sum
}

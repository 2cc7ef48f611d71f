// Group-wise quantisation of weights, for int8 on AVX2 without VNNI: [K,N,4] bytes -> [K/2,3,N] words.
//
// That processor adds the products of bytes in int16, where they could overflow. So a group of four
// weights is scaled down until no input can make it, and a multiplier restores it as the sum is widened.

package kernel

import "math"

const (
	// GroupSteps is the steps of a product's depth that make two groups: the low and the high two bytes of each word.
	GroupSteps = 2
	// GroupUnit is the multiplier of a group that fits as it is.
	GroupUnit = 16
	// MostGroupedDepth is the most steps whose sum fits an int32, for weights of up to 131 once rounded.
	MostGroupedDepth = 1000
)

// GroupsBytes reports whether the right operand of [Int8] must come from [GroupBytes].
func (s *Set) GroupsBytes() bool { return s.isa.GroupedBytes }

// GroupedRows is the number of rows that [GroupBytes] makes of a depth.
func GroupedRows(depth int) int { return depth + depth/GroupSteps }

// GroupBytes takes rows of signed bytes, a multiple of GroupSteps, and follows each GroupSteps of them with a row
// of their multipliers. It gives the sum of each column's weights, which are now GroupUnit times as large.
func GroupBytes(out, in []float32, width int) (totals []int) {
	totals = make([]int, width)
	for ; len(in) > 0; in, out = in[GroupSteps*width:], out[(GroupSteps+1)*width:] {
		for column := range width {
			var words [GroupSteps + 1]uint32
			for _, half := range [2]int{0, 16} {
				var g group
				for step := range GroupSteps {
					pair := math.Float32bits(in[step*width+column]) >> half
					g[2*step], g[2*step+1] = int32(int8(pair)), int32(int8(pair>>8))
				}
				multiplier := g.fit()
				for i, level := range g {
					words[i/2] |= uint32(uint8(level)) << (half + i%2*8)
					totals[column] += int(level * multiplier)
				}
				words[GroupSteps] |= uint32(multiplier) << half
			}
			for row, word := range words {
				out[row*width+column] = math.Float32frombits(word)
			}
		}
	}
	return totals
}

// group is the weights whose products share an int16.
type group [2 * GroupSteps]int32

// reach is the furthest from zero that the group's sum can be, for inputs from 0 to 1.
func (g *group) reach() int32 {
	var above, below int32
	for _, level := range g {
		above, below = above+max(level, 0), below-min(level, 0)
	}
	return max(above, below)
}

// fit scales the group down if it must, and gives the multiplier that undoes that. Of the first few
// that would do, it takes the one that rounds best.
func (g *group) fit() (best int32) {
	const most, tries = math.MaxInt16 / math.MaxUint8, 4
	exact, least := *g, int32(math.MaxInt32)
	if exact.reach() <= most {
		return GroupUnit
	}
	first := (exact.reach()*GroupUnit + most - 1) / most
	for multiplier := first; best == 0 || multiplier < first+tries; multiplier++ {
		if scaled, squaredError := exact.over(multiplier); scaled.reach() <= most && squaredError < least {
			*g, best, least = scaled, multiplier, squaredError
		}
	}
	return best
}

// over is the group as it is stored with a multiplier.
func (g *group) over(multiplier int32) (scaled group, squaredError int32) {
	scale := GroupUnit / float64(multiplier)
	for i, level := range g {
		scaled[i] = int32(math.RoundToEven(float64(level) * scale))
		off := scaled[i]*multiplier - level*GroupUnit
		squaredError += off * off
	}
	return scaled, squaredError
}

// groupedSum is one sum of a product of such weights, which start at b, with the bytes that start at a.
func (g *Gemm) groupedSum(a, b int) (sum int32) {
	for first := 0; first < len(g.Depth); first, b = first+GroupSteps, b+(GroupSteps+1)*g.Width {
		var low, high int16
		for k, offset := range g.Depth[first : first+GroupSteps] {
			x, y := math.Float32bits(g.A[a+int(offset)]), math.Float32bits(g.B[b+k*g.Width])
			product := func(shift int) int16 { return int16(uint8(x>>shift)) * int16(int8(y>>shift)) }
			low, high = low+product(0)+product(8), high+product(16)+product(24)
		}
		multipliers := math.Float32bits(g.B[b+GroupSteps*g.Width])
		sum += int32(low)*int32(int16(multipliers)) + int32(high)*int32(int16(multipliers>>16))
	}
	return sum
}

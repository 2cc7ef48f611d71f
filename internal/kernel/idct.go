// JPEG's inverse DCT in fixed point, with one block in each lane: [groups,64,8] coefficients -> [N,groups*8*N] bytes.

package kernel

// The coefficients of IDCTBlocks neighbouring blocks make a group of IDCTGroup values, [32,IDCTBlocks,2].
// The last axis pairs two rows of one column, which a 16-bit dot product then takes at once.
const (
	IDCTBlocks = 8
	IDCTGroup  = 64 * IDCTBlocks
)

// IDCTPairs lists the frequencies that are stored together: the even ones, then the odd ones.
var IDCTPairs = [4][2]int{{0, 4}, {2, 6}, {1, 3}, {5, 7}}

// IDCTIndex gives the place of a coefficient within a group's first block. Block b's is 2·b further on.
func IDCTIndex(row, column int) int {
	place := [8]int{0, 4, 2, 5, 1, 6, 3, 7}[row] // in IDCTPairs, flattened
	return (4*column+place/2)*2*IDCTBlocks + place%2
}

// IDCTBasis is the one-dimensional transform from 8 frequencies to N samples. For N under 8 a sample
// is the mean of those that it replaces. The integers are libjpeg's, so that the bytes are too.
type IDCTBasis struct {
	N int
	// Weights is [N/2][8]. Sample N-1-i has the weights of sample i, with the odd ones negated.
	Weights [][8]int32
	// The results are rounded and shifted right by these, after the pass down columns and that along rows.
	Shifts [2]int
}

// IDCTBases are by N.
var IDCTBases = map[int]*IDCTBasis{
	8: {8, [][8]int32{
		{8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260},
		{8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436},
		{8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633},
		{8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363},
	}, [2]int{11, 18}},
	4: {4, [][8]int32{
		{16384, 20995, 15137, 7373, 0, -4926, -6270, -4176},
		{16384, 8697, -15137, -17799, 0, 11893, 6270, -1730},
	}, [2]int{12, 19}},
	2: {2, [][8]int32{{32768, 29692, 0, -10426, 0, 6967, 0, -5906}}, [2]int{13, 20}},
}

// Bias is added to a pass's sums before the shift. It rounds, and in the second pass centres the levels on 128.
func (b *IDCTBasis) Bias(pass int) int32 { return int32(1+256*pass) << (b.Shifts[pass] - 1) }

// IDCT holds the arguments of [Set.InverseDCT]. Its stride counts bytes.
type IDCT struct {
	Coefficients []int16           // whole groups, which are left zero for the next blocks
	Steps        *[IDCTGroup]int16 // of quantisation, laid out as a group
	Out          []uint8
	Stride       int
}

// InverseDCT dequantises a row of blocks and gives each N x N bytes. Every set gives the same bytes for any input.
func (s *Set) InverseDCT(basis *IDCTBasis, t *IDCT) {
	groups := len(t.Coefficients) / IDCTGroup
	if groups == 0 || groups*IDCTGroup != len(t.Coefficients) || t.Stride < 0 {
		panic("an inverse DCT takes whole groups")
	}
	_ = t.Out[(basis.N-1)*t.Stride+groups*IDCTBlocks*basis.N-1]
	if routine := s.routines.IDCT[basis.N]; routine != nil {
		routine(onStack(t))
		return
	}
	for block := range groups * IDCTBlocks {
		group := (*[IDCTGroup]int16)(t.Coefficients[block/IDCTBlocks*IDCTGroup:])
		basis.blockTwin(t.Out[block*basis.N:], t.Stride, group, t.Steps, block%IDCTBlocks)
	}
	clear(t.Coefficients)
}

func (b *IDCTBasis) blockTwin(out []uint8, stride int, group, steps *[IDCTGroup]int16, lane int) {
	var rows [8][8]int16
	var samples [8]int32
	for column := range 8 {
		var in [8]int16
		for i, pair := range IDCTPairs {
			at := (4*column+i)*2*IDCTBlocks + 2*lane
			in[pair[0]], in[pair[1]] = group[at]*steps[at], group[at+1]*steps[at+1]
		}
		if in != [8]int16{} {
			b.pass(&samples, &in, 0)
			for row := range b.N {
				rows[row][column] = int16(samples[row])
			}
		}
	}
	for row := range b.N {
		b.pass(&samples, &rows[row], 1)
		for x, level := range samples[:b.N] {
			out[row*stride+x] = uint8(min(max(level, 0), 255))
		}
	}
}

func (b *IDCTBasis) pass(samples *[8]int32, in *[8]int16, pass int) {
	bias, shift := b.Bias(pass), b.Shifts[pass]&31
	for i := range b.Weights {
		w := &b.Weights[i]
		even := bias + w[0]*int32(in[0]) + w[2]*int32(in[2]) + w[4]*int32(in[4]) + w[6]*int32(in[6])
		odd := w[1]*int32(in[1]) + w[3]*int32(in[3]) + w[5]*int32(in[5]) + w[7]*int32(in[7])
		samples[i], samples[b.N-1-i] = (even+odd)>>shift, (even-odd)>>shift
	}
}

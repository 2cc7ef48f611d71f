// PNG's filters, undone for one row: each byte is its residual plus a prediction from its neighbours.

package kernel

// RowFilter is how a row of a PNG predicts a byte from those of the pixels to its left, above it and above left.
type RowFilter uint8

// The filters, numbered as in the file.
const (
	FilterNone RowFilter = iota
	FilterSub
	FilterUp
	FilterAverage
	FilterPaeth
	RowFilters
)

// UnfilterSlack is how many bytes must follow each row of an [Unfilter]. Those of Out are overwritten.
const UnfilterSlack = 32

// Unfilter holds the arguments of [Set.UnfilterRow]. The three rows must not overlap.
type Unfilter struct {
	Out, In, Above []uint8 // Bytes+UnfilterSlack long
	Bytes          int     // in a row: one or more whole pixels
	Pixel          int     // bytes in a pixel, 1 to 8
}

// UnfilterRow computes u. Every set gives the same bytes.
func (s *Set) UnfilterRow(filter RowFilter, u *Unfilter) {
	if u.Pixel < 1 || u.Pixel > 8 || u.Bytes < u.Pixel || u.Bytes > min(len(u.Out), len(u.In), len(u.Above))-UnfilterSlack {
		panic("kernel: the rows to unfilter do not have the sizes given")
	}
	if routine := s.routines.Unfilter[filter]; routine != nil {
		routine(onStack(u))
		return
	}
	unfilterTwin(filter, u)
}

// unfilterTwin takes one channel at a time, so that the byte to the left stays in a register.
func unfilterTwin(filter RowFilter, u *Unfilter) {
	out, in, above, step := u.Out[:u.Bytes], u.In[:u.Bytes], u.Above[:u.Bytes], u.Pixel
	switch filter {
	case FilterNone:
		copy(out, in)
		return
	case FilterUp:
		for i, residual := range in {
			out[i] = residual + above[i]
		}
		return
	}
	for channel := range step {
		var left, corner uint8
		switch filter {
		case FilterSub:
			for i := channel; i < len(in); i += step {
				left += in[i]
				out[i] = left
			}
		case FilterAverage:
			for i := channel; i < len(in); i += step {
				left = in[i] + uint8((int(left)+int(above[i]))>>1)
				out[i] = left
			}
		case FilterPaeth:
			for i := channel; i < len(in); i += step {
				left, corner = in[i]+uint8(paeth(int(left), int(above[i]), int(corner))), above[i]
				out[i] = left
			}
		}
	}
}

// paeth is whichever of the three is nearest to left+above-corner. This form, from stb_image, needs no branch.
func paeth(left, above, corner int) int {
	threshold, low, high := 3*corner-above-left, min(left, above), max(left, above)
	nearest := low
	if high > threshold {
		nearest = corner
	}
	if threshold <= low {
		nearest = high
	}
	return nearest
}

package cpu

import (
	"errors"
	"math"
	"slices"
)

// axis is one dimension of a table of offsets.
type axis struct{ count, stride int }

// offsets lists start + i·axes[0].stride + j·axes[1].stride + ..., with the last axis fastest.
func (p *planner) offsets(start int, axes ...axis) []int32 {
	size, last := 1, start
	for _, a := range axes {
		size, last = size*a.count, last+max((a.count-1)*a.stride, 0)
	}
	if last > math.MaxInt32/2 {
		p.fail(errors.New("its rows are too long; use a smaller --size"))
	}
	table := append(make([]int32, 0, max(size, 1)), int32(start))
	for _, a := range slices.Backward(axes) {
		if a.count == 0 {
			return nil
		}
		inner := table
		for i := 1; i < a.count; i++ {
			for _, offset := range inner {
				table = append(table, offset+int32(i*a.stride))
			}
		}
	}
	return table
}

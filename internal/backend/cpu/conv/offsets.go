// Indirection tables. The matrix kernel finds value (i,k) of its left operand at Rows[i] + Depth[k].

package conv

import (
	"math"
	"slices"

	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/setting"
)

// axis is one dimension of a table of offsets.
type axis struct{ count, stride int }

// offsets lists start + i·axes[0].stride + j·axes[1].stride + ..., with the last axis fastest.
func offsets(b *plan.Builder, start int, axes ...axis) []int32 {
	size, last := 1, start
	for _, a := range axes {
		size, last = size*a.count, last+max((a.count-1)*a.stride, 0)
	}
	if last > math.MaxInt32/2 {
		b.Fail(setting.Errorf("its rows are too long; use a smaller %s", setting.Name("size")))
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

// Offsets lists 0, stride, 2·stride and so on, for matrix products outside this package.
func Offsets(b *plan.Builder, count, stride int) []int32 { return offsets(b, 0, axis{count, stride}) }

// windowStarts lists where the window starts in a tile, for a grid of at most the tile's own.
func windowStarts(b *plan.Builder, t *plan.InputTile, grid [2]int, depth int) []int32 {
	row := t.Width * depth
	return offsets(b, 0, axis{t.Images, t.Pitch() * row}, axis{min(t.Rows, grid[0]), t.Stride[0] * row}, axis{grid[1], t.Stride[1] * depth})
}

// byWidth makes a table for each width that a filter's panels have.
func byWidth[T any](f *Filter, table func(width int) T) map[int]T {
	tables := map[int]T{}
	for _, p := range f.panels {
		if _, made := tables[p.width]; !made {
			tables[p.width] = table(p.width)
		}
	}
	return tables
}

// rowsByWidth is where so many rows of a matrix start, for each width that the panels have.
func rowsByWidth(b *plan.Builder, f *Filter, rows int) map[int][]int32 {
	return byWidth(f, func(width int) []int32 { return offsets(b, 0, axis{rows, width}) })
}

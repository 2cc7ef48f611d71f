// Cache blocking of a convolution's product, [pixels,depth] x [depth,F]: along the pixels into blocks,
// along F into parts, and along the depth into slabs.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
)

// amortised is the number of products with a weight that hide the time to fetch it.
const amortised = 48

// cutIntoTasks sets a tile's blocks, and says into how many parts the panels are split when there are
// too few blocks for the threads. A row of a block makes rowValues outputs.
func cutIntoTasks(t plan.Target, tile *plan.InputTile, f *Filter, depth, rowValues int) (parts int) {
	const worthATask = 1 << 16 // multiplications
	rows, across, perRow := tile.Grid[0], tile.Grid[1], tile.RowValues(depth)+rowValues
	halo := (tile.Reach[0] - tile.Stride[0]) * tile.Width * depth
	most := max(plan.CacheValues-max(halo, 0), 0) / perRow
	least, perThread := min(worthATask/max(f.size*across, 1), most), ints.CeilDiv(t.Batch*rows*len(f.panels), t.Threads)
	if f.depthwise {
		// Threads that split the rows each stage the halo, so split the panels first.
		least = max(least, min(most, rows, perThread))
	} else if f.size > plan.CacheValues/4 {
		// Threads that split the rows each read all the weights. With more channels than rows, split those instead.
		least = min(max(ints.CeilDiv(amortised, across), min(ints.CeilDiv(f.out, across), most)), perThread, 1<<27/perRow)
	}
	tile.Blocks = t.Cut(rows, least, most)
	return min(len(f.panels), max(t.Threads/tile.Count(t.Batch), 1)) // A few tasks more than threads would take twice as long.
}

// slabLength cuts a product's depth into nearly equal runs, since the right operand is read once for every few rows.
func slabLength(depth, width int) int {
	const slabValues = 16 << 10 // of the right operand
	return ints.CeilDiv(max(depth, 1), ints.CeilDiv(max(depth, 1), max(slabValues/width, 64)))
}

// Row pairing, for a weight gradient [rows,pixels] x [pixels,width] that is only one vector wide: two
// rows that lie side by side in the left operand share each load.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// gradientRows is where a weight gradient's product reads and writes its rows.
type gradientRows struct {
	rows, out []int32
	depthwise bool
	paired    bool // as [kernel.Set.Pairs] takes them
}

// newGradientRows is for rows of the given width, written one after another. It pairs them where
// the kernels can, and few are left without a neighbour.
func newGradientRows(b *plan.Builder, rows []int32, width int, depthwise bool) gradientRows {
	plain := gradientRows{rows: rows, out: offsets(b, 0, axis{len(rows), width}), depthwise: depthwise}
	if depthwise || width != b.Kernels.Lanes || !b.Kernels.HasPairs() {
		return plain
	}
	var starts, firsts, seconds []int32
	for i := 0; i < len(rows); i++ {
		switch {
		case i+1 < len(rows) && rows[i+1] == rows[i]+1:
			starts, firsts, seconds = append(starts, rows[i]), append(firsts, plain.out[i]), append(seconds, plain.out[i+1])
			i++
		case i > 0 && rows[i-1] == rows[i]-1:
			starts, firsts, seconds = append(starts, rows[i-1]), append(firsts, -1), append(seconds, plain.out[i])
		default:
			return plain
		}
	}
	if 8*len(starts) > 5*len(rows) {
		return plain
	}
	return gradientRows{rows: starts, out: append(firsts, seconds...), paired: true}
}

// multiply makes a product with these rows.
func (r gradientRows) multiply(w *plan.Worker, g *kernel.Gemm) {
	if g.Rows, g.Out = r.rows, r.out; r.paired {
		w.MultiplyPairs(g)
	} else {
		w.Multiply(g, r.depthwise)
	}
}

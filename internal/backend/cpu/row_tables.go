package cpu

import "github.com/cnn/cnn/internal/kernel"

// rowTables is where a weight gradient's product reads and writes its rows.
type rowTables struct {
	rows, out []int32
	paired    bool // as [kernel.Set.Pairs] takes them
}

// newRowTables is for rows of the given width, written one after another. It pairs them where
// the kernels can, and few are left without a neighbour.
func (p *planner) newRowTables(rows []int32, width int, lanewise bool) rowTables {
	plain := rowTables{rows: rows, out: p.offsets(0, axis{len(rows), width})}
	if lanewise || width != p.kernels.Lanes || !p.kernels.HasPairs() {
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
	return rowTables{starts, append(firsts, seconds...), true}
}

// multiply makes a product with these rows.
func (t rowTables) multiply(w *worker, g *kernel.Gemm, lanewise bool) {
	g.Rows, g.Out = t.rows, t.out
	if t.paired {
		g.Ahead = w.ahead.take(float64(2 * len(g.Rows) * len(g.Depth) * g.Width * max(g.Repeats, 1)))
		w.Pairs(g)
	} else {
		w.multiply(g, lanewise)
	}
}

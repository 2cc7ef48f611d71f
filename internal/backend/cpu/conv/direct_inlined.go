// Depth-first fusion: a direct convolution as a lazy tensor, [N,OH,OW,F], which is computed right in
// its reader's padded input tile and never reaches memory.

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/plan"
	"github.com/cnn/cnn/internal/kernel"
)

// inlined is a [plan.Inlined].
type inlined struct {
	*fusedDirect
	tables []outputTables // by thread
}

// Read takes whole panels.
func (d *inlined) Read(w *plan.Worker, at plan.Region, spare kernel.View) kernel.View {
	panels, height := d.weights.panels, d.Out.Shape.H
	for panels[0].channel < at.Channel {
		panels = panels[1:]
	}
	for panels[len(panels)-1].channel >= at.Channel+at.Channels {
		panels = panels[:len(panels)-1]
	}
	if d.multiPixel {
		spare = d.takeResults(w, at.Extent)
	}
	mark, places := w.Mark(), d.tables[w.Thread].into(spare, d.direct)
	for row := at.Row; row < at.Row+at.Rows; w.Release(mark) {
		block := plan.Block{Image: row / height, Images: 1, Row: row % height, Rows: min(d.tile.Rows, at.Row+at.Rows-row, height-row%height)}
		shared := d.operand.stage(w, block)
		for _, p := range panels {
			x, out := d.operand.forPanel(w, block, p, shared), spare.From(row-at.Row, 0, p.channel-at.Channel)
			part := block.Region(d.Out.Shape, 0, 1).WithChannels(p.channel, p.width)
			for i := range d.phases {
				d.multiply(w, x, &d.phases[i], block, p, part, out, places[i])
			}
			if !d.Activation.FitsGemm() {
				d.rest.Apply(w, out, out, part)
			}
		}
		row += block.Rows
	}
	return spare
}

func (d *inlined) Buffers(list []*plan.Buffer) []*plan.Buffer {
	return d.tile.X.Buffers(d.weights.values.Buffers(list))
}

// outputTables is where each phase's outputs go in the last view. A reader gives the same strides again and again.
type outputTables struct {
	row, pixel int
	byPhase    [][]int32
}

func (t *outputTables) into(v kernel.View, d *direct) [][]int32 {
	if t.row == v.Row && t.pixel == v.Pixel {
		return t.byPhase
	}
	t.row, t.pixel = v.Row, v.Pixel
	for i, ph := range d.phases {
		if i == len(t.byPhase) {
			t.byPhase = append(t.byPhase, make([]int32, d.tile.Rows*ph.grid[1]))
		}
		for row := range d.tile.Rows {
			for place := range ph.grid[1] {
				t.byPhase[i][row*ph.grid[1]+place] = int32(row*v.Row + (ph.origin[1]+place*d.spacing[1])*v.Pixel)
			}
		}
	}
	return t.byPhase
}

package cpu

import (
	"iter"

	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/kernel"
)

// direct is a convolution that multiplies every tap with every pixel, with its tables.
type direct struct {
	*band
	format   kernel.Format // of the band, as it is multiplied
	weights  weights
	depth    int    // values in a pixel of the band
	dense    bool   // those are just its channels, not whole vectors
	copies   int    // of each weight: one for each phase of runs
	together int    // neighbouring outputs in a row of the product
	outPixel int    // values that each takes there
	parts    int    // into which tasks split the panels
	spacing  [2]int // pixels from one output of a phase to the next
	phases   []phase
}

// phase is the evenly spaced outputs that read the same taps.
type phase struct {
	origin, grid [2]int  // its first output, and how many there are
	places, taps []int32 // in the band
	out          []int32 // in the block's result
	firstTap     int     // in a panel, in rows
}

func (p *planner) newDirect(c pass, out graph.Shape, f kernel.Format) *direct {
	var grid, first, last [2]int
	for axis, combs := range c.combs {
		grid[axis] = combs[0].outputs
		for _, teeth := range combs {
			end := teeth.shift + max(teeth.taps-1, 0)*teeth.shiftStep
			first[axis], last[axis] = min(first[axis], teeth.shift, end), max(last[axis], teeth.shift, end)
		}
	}
	d := &direct{
		band: newBand(c.x, c.in, grid, c.stride, first, last), format: f, weights: c.weights,
		depth: p.depth(c.in.C), copies: 1, together: 1, outPixel: p.depth(out.C), spacing: c.spacing,
	}
	bandDepth, outRows := d.depth, min(d.spacing[0], out.H)
	if _, raw := c.x.(input); c.weights.lanewise { // staged a panel at a time, which stays in the nearest cache
		d.depth, d.pixel, d.padded = c.weights.widest(), c.weights.widest(), true
		if isDeferred(c.x) {
			bandDepth, outRows = d.depth, 0
		}
	} else if raw && f == floats && c.in.C != d.depth {
		d.depth, bandDepth, d.dense, d.padded = c.in.C, c.in.C, true, true
	}
	d.parts = p.cutConv(d.band, c.weights.filter, bandDepth, outRows*out.W*p.depth(out.C))
	pixel, words := d.depth>>f.Precision, ceilDiv(c.weights.depth, f.Precision.Terms())
	row := d.width * pixel
	for _, y := range c.combs[0] {
		for _, x := range c.combs[1] {
			ph := phase{origin: [2]int{y.origin, x.origin}, grid: [2]int{y.outputs, x.outputs}}
			ph.places = p.places(d.band, ph.grid, pixel)
			ph.taps = p.offsets((d.before[0]+y.shift)*row+(d.before[1]+x.shift)*pixel,
				axis{y.taps, y.shiftStep * row}, axis{x.taps, x.shiftStep * pixel}, axis{words, 1})
			p.addPhase(d, ph, out)
		}
	}
	return d
}

// addPhase finds where a phase's weights lie and its outputs go.
func (p *planner) addPhase(d *direct, ph phase, out graph.Shape) {
	pixel, row := d.outPixel, out.W*d.outPixel
	ph.out = p.offsets(ph.origin[0]*row+ph.origin[1]*pixel,
		axis{d.images, out.H * row}, axis{min(d.rows, ph.grid[0]), d.spacing[0] * row}, axis{ph.grid[1], d.spacing[1] * pixel})
	if n := len(d.phases); n > 0 {
		ph.firstTap = d.phases[n-1].firstTap + len(d.phases[n-1].taps)
	}
	d.phases = append(d.phases, ph)
}

// count is the number of the phase's outputs in a block.
func (ph *phase) count(b block) int { return b.images * min(b.rows, ph.grid[0]-b.row) * ph.grid[1] }

// products is the number of multiplications for an image. Narrow ones that share four bytes count as one.
func (d *direct) products() (total float64) {
	for _, ph := range d.phases {
		total += float64(ph.grid[0]*ph.grid[1]) * float64(len(ph.taps))
	}
	return total * float64(d.weights.out)
}

// stageOperand gives a block's band, for all panels.
func (d *direct) stageOperand(w *worker, at block) []float32 {
	if d.dense {
		return d.stageDense(w, at, d.format)
	}
	return d.stage(w, at, 0, d.depth, d.format).Data
}

// stageEach yields each panel with the band from its first input on. Whatever the loop takes of the
// scratch is given back. A depthwise panel gets a band of its own; the others share that of all.
func (d *direct) stageEach(w *worker, b block, panels []panel, all func(*worker, block) []float32) iter.Seq2[panel, []float32] {
	return func(yield func(panel, []float32) bool) {
		var x []float32
		if !d.weights.lanewise {
			x = all(w, b)
		}
		for i, used := 0, w.used; i < len(panels); i, w.used = i+1, used {
			if d.weights.lanewise {
				x = d.stage(w, b, panels[i].channel, panels[i].width, floats).Data
			}
			if !yield(panels[i], x[panels[i].input:]) {
				return
			}
		}
	}
}

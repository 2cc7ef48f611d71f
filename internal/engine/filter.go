package engine

import (
	"slices"

	"github.com/cnn/cnn/internal/kernel"
)

// filter is the layout of a convolution's weights: panels of output channels as wide as the
// matrix kernel, each [taps, depth, width]. The forward pass reads it and the weight gradient
// writes it in order, so weights are kept this way for as long as they train.
type filter struct {
	taps, in, out, groups int
	depth                 int  // input channels that a panel reads
	lanewise              bool // depthwise: each channel reads only itself
	panels                []panel
	size                  int
}

type panel struct {
	channel, width int // its output channels
	input          int // its first input channel
	offset         int
}

func (p *planner) newFilter(taps, in, out, groups int) *filter {
	f, lanes := &filter{taps: taps, in: in, out: out, groups: groups}, p.kernels.Lanes
	// Groups that are narrower than whole vectors are merged, with zeros between them.
	merged := groups
	for merged > 1 && (groups%merged != 0 || in/merged%lanes != 0 || out/merged%lanes != 0) {
		merged--
	}
	f.depth = in / merged
	if f.lanewise = groups > 1 && groups == in && groups == out; f.lanewise {
		merged, f.depth = 1, 1
	}
	vectors := p.depth(out/merged) / lanes
	panels := ceilDiv(vectors*lanes, p.kernels.MaxWidth())
	for group := range merged {
		for i := range panels {
			first, end := share(vectors, panels, i)
			f.panels = append(f.panels, panel{(group*vectors + first) * lanes, (end - first) * lanes, group * f.depth, f.size})
			f.size += taps * f.depth * (end - first) * lanes
		}
	}
	return f
}

// sparse reports whether the panels hold zeros between merged groups.
func (f *filter) sparse() bool { return !f.lanewise && f.depth != f.in/f.groups }

// widest is the width of the widest panel.
func (f *filter) widest() int { return f.panels[0].width }

// part is the i-th of n runs of panels.
func (f *filter) part(n, i int) []panel {
	first, end := share(len(f.panels), n, i)
	return f.panels[first:end]
}

// columns is the part of a filter's values for the outputs of a panel, which may be another filter's.
func (f *filter) columns(values []float32, p panel) []float32 {
	return values[p.channel*f.taps*f.depth:]
}

// gatherRows fills each row of dst from the row of src that a table names, or with zeros for -1.
func gatherRows(dst []float32, dstStride int, src []float32, srcStride int, rows []int, width int) {
	for i, row := range rows {
		if to := dst[i*dstStride:][:width]; row < 0 {
			clear(to)
		} else {
			copy(to, src[row*srcStride:])
		}
	}
}

// span gives the channels of a run of panels.
func span(panels []panel) (first, count int) {
	last := panels[len(panels)-1]
	return panels[0].channel, last.channel + last.width - panels[0].channel
}

// byWidth makes a table for each width that the panels have.
func byWidth[T any](f *filter, table func(width int) T) map[int]T {
	tables := map[int]T{}
	for _, p := range f.panels {
		if _, made := tables[p.width]; !made {
			tables[p.width] = table(p.width)
		}
	}
	return tables
}

func (f *filter) pack(packed, plain []float32) {
	f.pair(packed, plain, func(packed, plain []float32, places []int) {
		for i, place := range places {
			packed[place] = plain[i]
		}
	})
}

func (f *filter) unpack(plain, packed []float32) {
	f.pair(packed, plain, func(packed, plain []float32, places []int) {
		for i, place := range places {
			plain[i] = packed[place]
		}
	})
}

// pair visits short runs of PyTorch's [out, in/groups, taps] with their places in the panels.
func (f *filter) pair(packed, plain []float32, visit func(packed, plain []float32, places []int)) {
	const run = 64
	inputs := f.in / f.groups
	places := make([]int, 0, run)
	for _, p := range f.panels {
		for start := 0; start < inputs*f.taps; start += run {
			places = places[:0]
			for k := start; k < min(start+run, inputs*f.taps); k++ {
				places = append(places, (k%f.taps*f.depth+k/f.taps)*p.width)
			}
			for channel := p.channel; channel < min(p.channel+p.width, f.out); channel++ {
				column := p.offset + channel - p.channel
				if !f.lanewise {
					column += (channel/(f.out/f.groups)*inputs - p.input) * p.width
				}
				visit(packed[column:], plain[channel*inputs*f.taps+start:], places)
			}
		}
	}
}

// weights is a filter with its values.
type weights struct {
	*filter
	*buffer
	changes bool // from one step to the next
}

// derive computes weights of another layout, a panel at a time: now, or in every step if they change.
func (p *planner) derive(algorithm string, from weights, to *filter, compute func(w *worker, from, to []float32, p panel)) weights {
	derived := weights{to, &buffer{size: to.size}, from.changes}
	run := func(w *worker, i int) { compute(w, w.values(from.buffer), w.values(derived.buffer), to.panels[i]) }
	if from.changes {
		p.add(&step{algorithm: algorithm, tasks: exactly(len(to.panels)), run: run, uses: []*buffer{from.buffer, derived.buffer}})
	} else {
		derived.own, p.fixedValues = allocate(to.size), p.fixedValues+to.size
		p.team.each(len(to.panels), run)
	}
	return derived
}

// transposed swaps a filter's inputs and outputs, and puts its taps in the given order. It moves
// values between lanes by multiplying with the identity, which needs no kernel of its own.
func (p *planner) transposed(from weights, taps []int32) weights {
	f, lanes := from.filter, p.kernels.Lanes
	to := p.newFilter(len(taps), f.out, f.in, f.groups)
	identity := allocate(lanes * lanes)
	for i := range lanes {
		identity[i*lanes+i] = 1
	}
	columns := p.offsets(0, axis{f.widest(), 1})
	fromRows := byWidth(f, func(width int) []int32 { return p.offsets(0, axis{lanes, width}) })
	toRows := byWidth(to, func(width int) []int32 { return p.offsets(0, axis{f.widest(), width}) })
	return p.derive("transpose weights", from, to, func(w *worker, src, dst []float32, t panel) {
		toRows := toRows[t.width]
		if f.lanewise {
			for i, tap := range taps {
				copy(dst[t.offset+i*t.width:][:t.width], src[t.channel*f.taps+int(tap)*t.width:])
			}
			return
		}
		first := slices.IndexFunc(f.panels, func(s panel) bool { return s.channel == t.input })
		for _, s := range f.panels[first:] {
			outputs, fromRows := min(s.width, t.input+to.depth-s.channel), fromRows[s.width]
			for i := 0; i < len(taps) && outputs > 0; i++ {
				for lane := 0; lane < t.width; lane += lanes {
					row := t.channel + lane - s.input
					w.Gemm(&kernel.Gemm{
						A: src[s.offset+(int(taps[i])*f.depth+row)*s.width:], Rows: columns[:outputs], Depth: fromRows[:min(lanes, f.depth-row)],
						B: identity, StrideB: lanes, Width: lanes,
						C: dst[t.offset+(i*to.depth+s.channel-t.input)*t.width+lane:], Out: toRows,
					})
				}
			}
		}
	})
}

package cpu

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

// rowsByWidth is where so many rows of a matrix start, for each width that the panels have.
func (p *planner) rowsByWidth(f *filter, rows int) map[int][]int32 {
	return byWidth(f, func(width int) []int32 { return p.offsets(0, axis{rows, width}) })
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

// Weight packing: PyTorch's [F,C/groups,KH,KW] <-> panels of output channels as wide as the matrix
// kernel, each [KH*KW,depth,width].

package conv

import (
	"github.com/cnn/cnn/internal/backend/cpu/ints"
	"github.com/cnn/cnn/internal/backend/cpu/plan"
)

// Filter is that layout. The forward pass reads it and the weight gradient writes it in order, so
// weights are kept this way for as long as they train.
type Filter struct {
	taps, in, out, groups int
	depth                 int  // input channels that a panel reads
	depthwise             bool // each channel reads only itself
	panels                []panel
	size                  int
}

type panel struct {
	channel, width int // its output channels
	input          int // its first input channel
	offset         int
}

func newFilter(t plan.Target, taps, in, out, groups int) *Filter {
	f, lanes := &Filter{taps: taps, in: in, out: out, groups: groups}, t.Kernels.Lanes
	// Groups that are narrower than whole vectors are merged, with zeros between them.
	merged := groups
	for merged > 1 && (groups%merged != 0 || in/merged%lanes != 0 || out/merged%lanes != 0) {
		merged--
	}
	f.depth = in / merged
	if f.depthwise = groups > 1 && groups == in && groups == out; f.depthwise {
		merged, f.depth = 1, 1
	}
	vectors := t.Depth(out/merged) / lanes
	panels := ints.CeilDiv(vectors*lanes, t.Kernels.MaxWidth())
	for group := range merged {
		for i := range panels {
			first, end := ints.Share(vectors, panels, i)
			f.panels = append(f.panels, panel{(group*vectors + first) * lanes, (end - first) * lanes, group * f.depth, f.size})
			f.size += taps * f.depth * (end - first) * lanes
		}
	}
	return f
}

// Size is the number of values in all the panels.
func (f *Filter) Size() int { return f.size }

// sparse reports whether the panels hold zeros between merged groups.
func (f *Filter) sparse() bool { return !f.depthwise && f.depth != f.in/f.groups }

// widest is the width of the widest panel.
func (f *Filter) widest() int { return f.panels[0].width }

// part is the i-th of n runs of panels.
func (f *Filter) part(n, i int) []panel {
	first, end := ints.Share(len(f.panels), n, i)
	return f.panels[first:end]
}

// columns is the part of a filter's values for the outputs of a panel, which may be another filter's.
func (f *Filter) columns(values []float32, p panel) []float32 {
	return values[p.channel*f.taps*f.depth:]
}

// span gives the channels of a run of panels.
func span(panels []panel) (first, count int) {
	last := panels[len(panels)-1]
	return panels[0].channel, last.channel + last.width - panels[0].channel
}

// Pack copies weights from PyTorch's layout.
func (f *Filter) Pack(packed, plain []float32) {
	f.eachRun(packed, plain, func(packed, plain []float32, places []int) {
		for i, place := range places {
			packed[place] = plain[i]
		}
	})
}

// Unpack copies weights to PyTorch's layout.
func (f *Filter) Unpack(plain, packed []float32) {
	f.eachRun(packed, plain, func(packed, plain []float32, places []int) {
		for i, place := range places {
			plain[i] = packed[place]
		}
	})
}

// eachRun visits short runs of PyTorch's layout with their places in the panels.
func (f *Filter) eachRun(packed, plain []float32, visit func(packed, plain []float32, places []int)) {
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
				if !f.depthwise {
					column += (channel/(f.out/f.groups)*inputs - p.input) * p.width
				}
				visit(packed[column:], plain[channel*inputs*f.taps+start:], places)
			}
		}
	}
}

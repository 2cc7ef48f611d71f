// From a component's coefficients to its plane of samples.

package jpeg

import (
	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/kernel"
)

// block holds a block's coefficients at [places], among those of its neighbours: see [kernel.IDCTGroup].
type block = [kernel.IDCTGroup]int16

// places gives where a block has each coefficient, by its number in zigzag order.
var places = func() (places [64]uint16) {
	k := 0
	for diagonal := range 15 {
		for i := range diagonal + 1 {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			if row < 8 && column < 8 {
				places[k] = uint16(kernel.IDCTIndex(row, column))
				k++
			}
		}
	}
	return places
}()

// meansGroup is the length of a group that is cut short after its DC coefficients.
const meansGroup = 2 * kernel.IDCTBlocks

// layout is the size of what is decoded of a component.
type layout struct {
	size         int // of a block, in samples; 0 if the component is not wanted
	groups, rows int // of blocks, across and down
	groupLength  int // coefficients that are kept of each group
}

func (h *Header) layout(i int, options Options) layout {
	c, smallest := h.components[i], 8/options.Shrink
	across, down := h.mcus()
	l := layout{smallest, divideUp(across*c.across, kernel.IDCTBlocks), down * c.down, kernel.IDCTGroup}
	// As libjpeg does, subsampled chroma shrinks less where that spares upsampling it.
	for l.size < 8 && h.finest.across*smallest%(2*c.across*l.size) == 0 && h.finest.down*smallest%(2*c.down*l.size) == 0 {
		l.size *= 2
	}
	if i > 0 && options.LumaOnly && h.Space == YCbCr {
		l.size = 0
	}
	if !l.wantsAC() {
		l.groupLength = meansGroup
	}
	return l
}

func (l layout) wantsAC() bool { return l.size > 1 }
func (l layout) stride() int   { return l.groups * kernel.IDCTBlocks * l.size }
func (l layout) blocks() int   { return l.groups * kernel.IDCTBlocks * l.rows }

// Memory bounds the bytes that decoding takes, beside the file.
func (h *Header) Memory(options Options) int64 {
	const tables, perThread = 200 << 10, 100 << 10
	total := tables + perThread*int64(max(options.Threads, 1))
	for i := range h.count {
		l := h.layout(i, options)
		perBlock := l.size * l.size
		if c := h.components[i]; h.finest.across%c.across != 0 || h.finest.down%c.down != 0 {
			perBlock *= 1 + h.finest.across*h.finest.down
		}
		if h.Progressive {
			perBlock += 2*l.groupLength/kernel.IDCTBlocks + 8
		}
		total += int64(perBlock) * int64(l.blocks())
	}
	return total
}

// output is a component that is being decoded.
type output struct {
	layout
	covered, by sampling // so many pixels of the image are covered by so many samples
	basis       *kernel.IDCTBasis
	steps       [kernel.IDCTGroup]int16
	pix, spread []uint8

	begun      bool   // its DC coefficients have come
	unfinished uint64 // a bit for each coefficient whose last bit is still to come

	// A progressive file has these for all blocks.
	coefficients []int16
	nonzero      []uint64 // a bit for each AC coefficient, in zigzag order
}

func (o *output) reset(h *Header, i int, options Options) {
	c, smallest := h.components[i], 8/options.Shrink
	o.layout, o.begun, o.unfinished = h.layout(i, options), false, 1<<64-1
	o.covered, o.by = sampling{h.finest.across * smallest, h.finest.down * smallest}, sampling{c.across * o.size, c.down * o.size}
	o.basis, o.pix = kernel.IDCTBases[o.size], scratch.Resize(o.pix, o.stride()*o.rows*o.size)
	if h.Progressive {
		o.coefficients = scratch.Zeros(o.coefficients, o.groups*o.rows*o.groupLength+len(block{}))
		o.nonzero = scratch.Zeros(o.nonzero, o.blocks())
	}
}

func (o *output) setSteps(steps *[64]int16) {
	for k, step := range steps {
		for lane := range kernel.IDCTBlocks {
			o.steps[int(places[k])+2*lane] = step
		}
	}
}

// transform turns whole groups into samples, from a group of a row of blocks on.
func (o *output) transform(kernels *kernel.Set, coefficients []int16, group, row int) {
	out := o.pix[(row*o.stride()+group*kernel.IDCTBlocks)*o.size:]
	switch o.size {
	case 0:
	case 1:
		for step := int(o.steps[0]); len(coefficients) >= meansGroup; coefficients, out = coefficients[meansGroup:], out[kernel.IDCTBlocks:] {
			group, means := (*[meansGroup]int16)(coefficients), (*[kernel.IDCTBlocks]uint8)(out)
			for i := range means {
				level := (int(group[2*i])*step+4)>>3 + 128
				if uint(level) > 255 {
					level = min(max(level, 0), 255)
				}
				means[i] = uint8(level)
			}
		}
	default:
		kernels.InverseDCT(o.basis, &kernel.IDCT{Coefficients: coefficients, Steps: &o.steps, Out: out, Stride: o.stride()})
	}
}

func (o *output) transformAll(kernels *kernel.Set) {
	length := o.groups * o.groupLength
	for row := range o.rows {
		o.transform(kernels, o.coefficients[row*length:][:length], 0, row)
	}
}

// plane gives the samples. Where they cover no whole number of pixels, as at 3:2, each pixel gets its nearest.
func (o *output) plane(width, height int) Plane {
	if o.covered.across%o.by.across == 0 && o.covered.down%o.by.down == 0 {
		return Plane{o.pix, o.stride(), o.covered.across / o.by.across, o.covered.down / o.by.down}
	}
	o.spread = scratch.Resize(o.spread, width*height)
	for y := range height {
		row := o.pix[(2*y+1)*o.by.down/(2*o.covered.down)*o.stride():]
		for x := range width {
			o.spread[y*width+x] = row[(2*x+1)*o.by.across/(2*o.covered.across)]
		}
	}
	return Plane{o.spread, width, 1, 1}
}

package tiff

import (
	"encoding/binary"
	"image"
	"image/color"
	"math"
	"strconv"
	"strings"
)

// A canvas gathers a page's samples into an image.
type canvas interface {
	// draw sets one sample of the pixels from (x, y) on, to every step-th of values.
	draw(x, y, sample int, values []uint64, step int)
	image() image.Image
}

func newCanvas(p *Page) canvas {
	if p.IsFloat() {
		return newFloatCanvas(p)
	}
	return newIntegerCanvas(p)
}

// ColorModel is that of the decoded image.
func (p *Page) ColorModel() color.Model {
	grey := p.photometric <= blackIsZero && p.alpha == 0
	switch deep := p.IsFloat() || p.isSixteenBit(); {
	case deep && grey:
		return color.Gray16Model
	case deep && p.premultiplied:
		return color.RGBA64Model
	case deep:
		return color.NRGBA64Model
	case grey:
		return color.GrayModel
	case p.premultiplied:
		return color.RGBAModel
	}
	return color.NRGBAModel
}

// isSixteenBit reports whether the image keeps 16 bits. Inks and palettes measure nothing, so 8 do for them.
func (p *Page) isSixteenBit() bool { return p.bits > 8 && p.photometric <= rgb }

// pixelBytes is the size of a pixel on the canvas.
func (p *Page) pixelBytes() int {
	switch {
	case p.IsFloat():
		return 4*p.colours + min(p.alpha, 1)
	case p.photometric == cmyk:
		return 5
	}
	return map[color.Model]int{
		color.GrayModel: 1, color.Gray16Model: 2, color.RGBAModel: 4, color.NRGBAModel: 4, color.RGBA64Model: 8, color.NRGBA64Model: 8,
	}[p.ColorModel()]
}

// noData is the value that marks pixels where nothing was measured, or NaN.
func (p *Page) noData() float64 {
	value, err := strconv.ParseFloat(strings.Trim(string(p.field(tagNoData).data), "\x00 "), 64)
	if err != nil {
		return math.NaN()
	}
	return value
}

// integerCanvas has the layout of package image: grey, or three colours and alpha. K lies after those until the end.
type integerCanvas struct {
	*Page
	pix        []uint8
	step, size int      // the bytes in a pixel, and in a sample
	levels     []uint16 // what each value of a colour's sample becomes
	opacities  []uint16 // and of alpha
}

func newIntegerCanvas(p *Page) *integerCanvas {
	c := &integerCanvas{Page: p, step: p.pixelBytes(), size: 1, opacities: make([]uint16, 1<<p.bits)}
	c.pix = make([]uint8, p.Width*p.Height*c.step)
	white, most := math.MaxUint8, 1<<p.bits-1
	if p.isSixteenBit() {
		c.size, white = 2, math.MaxUint16
	}
	c.levels = make([]uint16, 1<<p.bits)
	for value := range c.levels {
		level := uint16((value*white + most/2) / most)
		if c.opacities[value], c.levels[value] = level, level; p.photometric == whiteIsZero {
			c.levels[value] = uint16(white) - level
		}
	}
	if value := p.noData(); p.isSixteenBit() && value >= 0 && value <= float64(most) {
		c.levels[int(value)] = 0
	}
	return c
}

func (c *integerCanvas) draw(x, y, sample int, values []uint64, step int) {
	const alphaChannel, blackChannel = 3, 4
	pix := c.pix[(y*c.Width+x)*c.step:]
	switch {
	case sample >= c.colours:
		if sample == c.alpha {
			c.fill(pix[alphaChannel*c.size:], c.opacities, values, step)
		}
	case c.photometric == palette:
		colours := c.field(tagColourMap) // all reds, all greens and all blues, in 16 bits
		for i := 0; i*step < len(values); i++ {
			for channel := range 3 {
				pix[i*c.step+channel] = uint8(c.value(colours, channel<<c.bits+int(values[i*step]), 0) >> 8)
			}
		}
	case c.colours == 1 && c.alpha != 0:
		for channel := range 3 {
			c.fill(pix[channel*c.size:], c.levels, values, step)
		}
	case sample == 3:
		c.fill(pix[blackChannel:], c.levels, values, step)
	default:
		c.fill(pix[sample*c.size:], c.levels, values, step)
	}
}

// fill sets the channel that pix begins with.
func (c *integerCanvas) fill(pix []uint8, table []uint16, values []uint64, step int) {
	pixelBytes := c.step
	if c.size == 1 {
		for i, j := 0, 0; i < len(values); i, j = i+step, j+pixelBytes {
			pix[j] = uint8(table[values[i]])
		}
		return
	}
	for i, j := 0, 0; i < len(values); i, j = i+step, j+pixelBytes {
		binary.BigEndian.PutUint16(pix[j:], table[values[i]])
	}
}

func (c *integerCanvas) image() image.Image {
	switch {
	case c.photometric == cmyk:
		c.convertCMYK()
	case c.photometric == yCbCr && !c.isConvertedByJPEG():
		c.convertYCbCr()
	}
	if c.alpha == 0 && c.step > c.size {
		for i := 3 * c.size; i < len(c.pix); i += c.step {
			c.pix[i], c.pix[i+c.size-1] = 0xff, 0xff
		}
	}
	bounds, stride := image.Rect(0, 0, c.Width, c.Height), c.Width*c.step
	switch c.ColorModel() {
	case color.GrayModel:
		return &image.Gray{Pix: c.pix, Stride: stride, Rect: bounds}
	case color.Gray16Model:
		return &image.Gray16{Pix: c.pix, Stride: stride, Rect: bounds}
	case color.RGBAModel:
		return &image.RGBA{Pix: c.pix, Stride: stride, Rect: bounds}
	case color.RGBA64Model:
		return &image.RGBA64{Pix: c.pix, Stride: stride, Rect: bounds}
	case color.NRGBA64Model:
		return &image.NRGBA64{Pix: c.pix, Stride: stride, Rect: bounds}
	}
	return &image.NRGBA{Pix: c.pix, Stride: stride, Rect: bounds}
}

// convertCMYK turns five bytes a pixel into four, in place, and rounds as Pillow does.
func (c *integerCanvas) convertCMYK() {
	pixels := c.Width * c.Height
	for i := range pixels {
		from, to := [5]uint8(c.pix[5*i:]), c.pix[4*i:]
		for channel, ink := range from[:3] {
			to[channel] = uint8((int(^ink)*int(^from[4]) + 127) / 255)
		}
		if to[3] = from[3]; c.premultiplied { // Scaled inks are laid over white already.
			to[3] = 0xff
		}
	}
	c.pix, c.step = c.pix[:4*pixels], 4
}

// convertYCbCr follows the page's weights and levels, which by default are JPEG's.
func (c *integerCanvas) convertYCbCr() {
	weights := c.fractions(tagLumaWeights, 0.299, 0.587, 0.114)
	ends := c.fractions(tagReferenceLevels, 0, 255, 128, 255, 128, 255) // black and white, for each sample
	var scaled [3][256]float64
	for sample, top := range []float64{255, 127, 127} {
		for value := range 256 {
			scaled[sample][value] = (float64(value) - ends[2*sample]) * top / max(ends[2*sample+1]-ends[2*sample], 1)
		}
	}
	for pix := c.pix; len(pix) > 0; pix = pix[c.step:] { // The conversions keep the compiler from fusing, which varies by processor.
		luma := scaled[0][pix[0]]
		red, blue := luma+float64(scaled[2][pix[2]]*(2-2*weights[0])), luma+float64(scaled[1][pix[1]]*(2-2*weights[2]))
		green := (luma - float64(weights[0]*red) - float64(weights[2]*blue)) / max(weights[1], 0.01)
		for i, level := range [...]float64{red, green, blue} {
			pix[i] = uint8(min(max(level, 0), 255) + 0.5)
		}
	}
}

// fractions reads a tag of as many fractions as it has defaults.
func (p *Page) fractions(tag uint16, defaults ...float64) []float64 {
	if f := p.field(tag); f.count() == 2*len(defaults) {
		for i := range defaults {
			defaults[i] = float64(p.number(f.data[2*i*f.size:][:f.size])) / max(float64(p.number(f.data[(2*i+1)*f.size:][:f.size])), 1)
		}
	}
	return defaults
}

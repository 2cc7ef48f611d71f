// Stored rows become opaque bytes, grey or RGB, with transparency laid over white.

package png

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/cnn/cnn/internal/imaging/scratch"
)

const opaque = math.MaxUint16

// overWhite is the top byte of a 16-bit value on a white ground, rounded as package image/draw does.
func overWhite(value, alpha uint32) uint8 { return uint8((opaque - alpha + value*alpha/opaque) >> 8) }

func widen(level uint8) uint32 { return uint32(level) * 0x101 }

func byteOverWhite(level, alpha uint8) uint8 { return overWhite(widen(level), widen(alpha)) }

// converter knows what a file's stored values stand for.
type converter struct {
	Header
	channels int           // of the result
	key      []byte        // the one transparent colour of a grey or RGB file, in 16-bit samples; or nil
	table    [256][3]uint8 // the colours of the values, where a pixel is one sample of at most 8 bits
	row      []uint8
	wideRow  []uint8
}

// keyIn gives the data of a tRNS chunk if it is one transparent colour, or nil.
func (h Header) keyIn(transparency []byte) []byte {
	if (h.colour == grey || h.colour == rgb) && len(transparency) == 2*colourTypes[h.colour].samples {
		return transparency
	}
	return nil
}

func (h Header) channelsWith(transparency []byte) int {
	if h.colour == grey && h.keyIn(transparency) == nil {
		return 1
	}
	return 3
}

func (c *converter) reset(h Header, palette, transparency []byte) error {
	c.Header, c.channels, c.key = h, h.channelsWith(transparency), h.keyIn(transparency)
	switch {
	case h.colour == indexed:
		return c.tabulatePalette(palette, transparency)
	case h.colour == grey && h.depth <= 8 && !c.storedAsIs():
		c.tabulateGreys()
	}
	return nil
}

func (c *converter) storedAsIs() bool {
	return c.depth == 8 && c.key == nil && (c.colour == grey || c.colour == rgb)
}

// tabulatePalette leaves black the indexes beyond the palette, as other decoders do.
func (c *converter) tabulatePalette(palette, alphas []byte) error {
	if len(palette) == 0 || len(palette)%3 != 0 || len(palette) > 3*len(c.table) {
		return errors.New("its palette is missing or damaged")
	}
	clear(c.table[:])
	for i := range len(palette) / 3 {
		c.table[i] = [3]uint8(palette[3*i:])
	}
	for i, alpha := range alphas[:min(len(alphas), len(c.table))] {
		for channel, level := range c.table[i] {
			c.table[i][channel] = byteOverWhite(level, alpha)
		}
	}
	return nil
}

func (c *converter) tabulateGreys() {
	white := 1<<c.depth - 1
	for value := range white + 1 {
		level := uint8(value * 255 / white)
		c.table[value] = [3]uint8{level, level, level}
	}
	if c.key != nil {
		c.table[int(c.key[1])&white] = c.table[white]
	}
}

// convert gives [pixels,channels] bytes for a row of at most 8 bits a sample.
func (c *converter) convert(stored []uint8, pixels int) []uint8 {
	if c.storedAsIs() {
		return stored
	}
	c.row = scratch.Resize(c.row, pixels*c.channels)
	switch c.colour {
	case grey, indexed:
		c.lookUp(stored, pixels)
	case greyAlpha:
		for in, out := stored, c.row; len(in) >= 2 && len(out) >= 3; in, out = in[2:], out[3:] {
			level := byteOverWhite(in[0], in[1])
			out[0], out[1], out[2] = level, level, level
		}
	case rgbAlpha:
		for in, out := stored, c.row; len(in) >= 4 && len(out) >= 3; in, out = in[4:], out[3:] {
			if alpha := in[3]; alpha == 255 {
				out[0], out[1], out[2] = in[0], in[1], in[2]
			} else {
				out[0], out[1], out[2] = byteOverWhite(in[0], alpha), byteOverWhite(in[1], alpha), byteOverWhite(in[2], alpha)
			}
		}
	case rgb:
		copy(c.row, stored)
		for out, key := c.row, [3]uint8{c.key[1], c.key[3], c.key[5]}; len(out) >= 3; out = out[3:] {
			if [3]uint8(out) == key {
				out[0], out[1], out[2] = 255, 255, 255
			}
		}
	}
	return c.row
}

// lookUp takes each pixel's colour from the table. The first pixel of a byte has its highest bits.
func (c *converter) lookUp(stored []uint8, pixels int) {
	out, depth, isGrey := c.row, uint(c.depth), c.channels == 1
	for x := range uint(pixels) {
		bit := x * depth
		colour := &c.table[stored[bit/8]<<(bit%8)>>((8-depth)%8)]
		if isGrey {
			out[x] = colour[0]
		} else {
			*(*[3]uint8)(out[3*x:]) = *colour
		}
	}
}

// wideBytes is the size of a pixel from expand.
func wideBytes(channels int) int {
	if channels == 1 {
		return 2
	}
	return 8
}

// expand gives a row of 16-bit samples as grey, or as RGB and alpha.
func (c *converter) expand(stored []uint8, pixels int) []uint8 {
	if c.channels == 1 || c.colour == rgbAlpha {
		return stored
	}
	c.wideRow = scratch.Resize(c.wideRow, 8*pixels)
	size := c.rowBytes(1)
	for x := range pixels {
		in, out := stored[x*size:][:size], (*[8]uint8)(c.wideRow[8*x:])
		if c.colour == rgb {
			*out = [8]uint8{in[0], in[1], in[2], in[3], in[4], in[5], 255, 255}
		} else {
			*out = [8]uint8{in[0], in[1], in[0], in[1], in[0], in[1], 255, 255}
		}
		if c.colour == greyAlpha {
			out[6], out[7] = in[2], in[3]
		} else if string(in) == string(c.key) {
			out[6], out[7] = 0, 0
		}
	}
	return c.wideRow
}

// reduce gives [pixels,channels] bytes for a row from expand.
func (c *converter) reduce(wide []uint8, pixels int, levels *Levels) []uint8 {
	c.row = scratch.Resize(c.row, pixels*c.channels)
	if c.channels == 1 {
		for x := range c.row {
			if c.row[x] = wide[2*x]; levels != nil {
				c.row[x] = levels[binary.BigEndian.Uint16(wide[2*x:])]
			}
		}
		return c.row
	}
	for in, out := wide, c.row; len(in) >= 8 && len(out) >= 3; in, out = in[8:], out[3:] {
		for channel := range 3 {
			if value := binary.BigEndian.Uint16(in[2*channel:]); levels != nil {
				out[channel] = byteOverWhite(levels[value], in[6])
			} else {
				out[channel] = overWhite(uint32(value), uint32(binary.BigEndian.Uint16(in[6:])))
			}
		}
	}
	return c.row
}

// Package png decodes PNG files to opaque bytes, row by row, and can shrink a picture as its rows arrive.
//
// It reads every colour type and depth, transparency and Adam7 interlacing. A picture is refused only for a
// fault in its header, its palette or its pixels: other chunks may be damaged, and the file may end right
// after the last pixel. Like Go's decoder, it ignores gamma and colour profiles.
package png

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// MaxShrink is the largest [Options.Shrink].
const MaxShrink = 256

// Levels gives the byte that each 16-bit value becomes.
type Levels [1 << 16]uint8

// Options say what a file is to become.
type Options struct {
	Shrink int     // a pixel is the mean of a square of the file's with this side, at least 1
	Levels *Levels // for a 16-bit file; nil keeps the top byte
}

// Image is a decoded picture, at 1/Shrink of the file's size, rounded up.
type Image struct {
	Width, Height int
	Channels      int     // 1 for a grey file without transparency, else 3
	Pix           []uint8 // [Height,Width,Channels], laid over white

	// Samples is nil unless the file has 16 bits. It holds the top left pixel of each square as it is
	// stored, in the layout of [image.Gray16] for one channel, or else of [image.NRGBA64].
	Samples []uint8
}

// Decoder decodes one file at a time. It keeps its buffers, so it allocates only for a larger picture than before.
type Decoder struct {
	rows            rowReader
	colours         converter
	pixels, samples canvas
}

// NewDecoder makes a decoder that unfilters with these kernels.
func NewDecoder(kernels *kernel.Set) *Decoder { return &Decoder{rows: newRowReader(kernels)} }

// Memory is the most bytes that decoding a file holds, apart from the inflater's 50 kB.
func Memory(file []byte, shrink int) int64 {
	h, rest, _ := cutHeader(file) // Decode reports any fault.
	_, transparency, _, _ := readUpToPixels(rest)
	const sumBytes = 4
	channels := h.channelsWith(transparency)
	perPixel := channels
	if h.interlaced && shrink > 1 {
		perPixel += sumBytes * channels
	}
	if h.depth == 16 {
		perPixel += wideBytes(channels)
	}
	const perColumn = 3*8 + 8 + 3 + 3*sumBytes // rows: three as stored, one expanded, one opaque and one of sums
	return int64(perPixel)*int64(ceilDiv(h.Width, shrink))*int64(ceilDiv(h.Height, shrink)) + perColumn*int64(h.Width)
}

// Decode gives a picture that is valid until d is used again. The caller must have judged the header's size.
func (d *Decoder) Decode(file []byte, options Options) (Image, error) {
	if options.Shrink < 1 || options.Shrink > MaxShrink {
		return Image{}, fmt.Errorf("a picture cannot be shrunk by %d, only by 1 to %d", options.Shrink, MaxShrink)
	}
	defer d.close()
	h, err := d.open(file)
	if err != nil {
		return Image{}, err
	}
	d.pixels.reset(h, options.Shrink, d.colours.channels)
	img := Image{Width: d.pixels.width, Height: d.pixels.height, Channels: d.colours.channels, Pix: d.pixels.pix}
	if h.depth == 16 {
		d.samples.reset(h, options.Shrink, wideBytes(img.Channels))
		img.Samples = d.samples.pix
	}
	for _, p := range h.passes() {
		if err := d.readPass(h, p, options.Levels); err != nil {
			return Image{}, err
		}
	}
	d.pixels.finish()
	return img, d.rows.verify()
}

// open reads up to the first row.
func (d *Decoder) open(file []byte) (Header, error) {
	h, rest, err := cutHeader(file)
	if err != nil {
		return h, err
	}
	palette, transparency, pixels, err := readUpToPixels(rest)
	if err != nil {
		return h, err
	}
	if err := d.colours.reset(h, palette, transparency); err != nil {
		return h, err
	}
	return h, d.rows.open(pixels)
}

// close lets go of the file, which an idle decoder would otherwise keep in memory.
func (d *Decoder) close() { d.rows.chunks, d.colours.key = pixelChunks{}, nil }

func (d *Decoder) readPass(h Header, p pass, levels *Levels) error {
	width := ceilDiv(h.Width-p.left, p.stepX)
	if width == 0 {
		return nil // Its rows are not stored.
	}
	d.rows.startPass(h.rowBytes(width), h.rowBytes(1))
	for y := p.top; y < h.Height; y += p.stepY {
		row, err := d.rows.next()
		if err != nil {
			return err
		}
		if h.depth == 16 {
			row = d.colours.expand(row, width)
			d.samples.sample(row, p, y)
			row = d.colours.reduce(row, width, levels)
		} else {
			row = d.colours.convert(row, width)
		}
		d.pixels.average(row, p, y)
	}
	return nil
}

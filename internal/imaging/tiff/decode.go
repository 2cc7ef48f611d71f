package tiff

import (
	"errors"
	"image"
	"io"
	"math/bits"
)

// JPEG decodes a JPEG file into rows of pixels, [size.Y,size.X,samples], and fails if it is of another width or
// beyond that height. It converts YCbCr to RGB if toRGB is set, and otherwise leaves the samples as they are.
type JPEG func(file []byte, size image.Point, samples int, toRGB bool) ([]uint8, error)

// decoder holds the buffers for one block at a time.
type decoder struct {
	*Page
	jpeg      JPEG
	canvas    canvas
	stored    []byte   // the block as in the file, if that needs mending
	unpacked  []byte   // the block, decompressed
	row       []uint64 // the samples of one of its rows
	scratch   []byte
	inflater  io.Reader
	allowance int // the bytes that may yet be read, so that time follows the sizes of the file and the picture
}

// Memory estimates the bytes that [Page.Decode] holds at once.
func (p *Page) Memory() int64 {
	need := int64(p.Width)*int64(p.Height)*int64(p.pixelBytes()) + 16*int64(p.rowSamples())
	switch {
	case p.compression == jpegCompression:
		need += 6 * int64(p.blockBytes()) // a progressive file's coefficients, the planes and the result
	case p.isSubsampled():
		need += 2 * int64(p.blockBytes())
	case p.compression != uncompressed:
		need += int64(p.blockBytes())
	}
	if p.isBitReversed() || p.compression == jpegCompression {
		need += int64(len(p.file))
	}
	return need
}

// Decode gives a standard image of [Page.ColorModel], or a [*Float].
func (p *Page) Decode(jpeg JPEG) (image.Image, error) {
	d := decoder{Page: p, jpeg: jpeg, canvas: newCanvas(p), row: make([]uint64, p.rowSamples()), allowance: 2 * len(p.file)}
	across, down := p.grid()
	for plane := range p.planes {
		if plane >= p.colours && plane != p.alpha {
			continue
		}
		for i := range across * down {
			corner := image.Pt(i%across*p.block.X, i/across*p.block.Y)
			area := image.Rectangle{corner, corner.Add(p.block)}.Intersect(image.Rect(0, 0, p.Width, p.Height))
			if err := d.decodeBlock(plane*across*down+i, plane, area); err != nil {
				return nil, err
			}
		}
	}
	return d.canvas.image(), nil
}

// decodeBlock draws the index-th strip or tile, which covers area.
func (d *decoder) decodeBlock(index, plane int, area image.Rectangle) error {
	offset, length := d.value(d.offsets, index, 0), d.value(d.lengths, index, 0)
	if offset == 0 && length == 0 { // GDAL leaves out the blocks that hold no data.
		return nil
	}
	if d.compression == uncompressed { // Some writers give it no length, or a wrong one.
		length = d.blockBytes()
	}
	stored := d.file[min(offset, len(d.file)):]
	if length > 0 { // Whether a block is whole shows when it is decompressed.
		stored = stored[:min(length, len(stored))]
	}
	const shared = 4 << 10 // Blank blocks may share their bytes, and JPEG blocks their tables.
	if d.allowance += shared + d.blockBytes() - len(stored) - len(d.field(tagJPEGTables).data); d.allowance < 0 {
		return errors.New("its strips or tiles overlap")
	}
	if d.isBitReversed() {
		d.stored = append(d.stored[:0], stored...)
		for i, b := range d.stored {
			d.stored[i] = bits.Reverse8(b)
		}
		stored = d.stored
	}
	rowBytes := d.rowBytes()
	size := rowBytes * area.Dy()
	if d.isSubsampled() {
		size = d.subsampledBytes(area.Dy())
	}
	data, err := d.decompress(stored, size)
	if err == nil && len(data) < size || errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return err
	}
	if d.isSubsampled() {
		data = d.upsample(data, area.Dy())
	}
	samples := d.samples / d.planes
	for y := range area.Dy() {
		d.unpackRow(data[y*rowBytes:][:rowBytes])
		for i := range samples {
			d.canvas.draw(area.Min.X, area.Min.Y+y, plane+i, d.row[i:area.Dx()*samples], samples)
		}
	}
	return nil
}

func (p *Page) isBitReversed() bool {
	const lowestBitFirst = 2
	return p.first(tagFillOrder, 1) == lowestBitFirst && p.compression != jpegCompression
}

// unpackRow fills d.row from a row's bytes, and undoes the predictor.
func (d *decoder) unpackRow(data []byte) {
	row, step, size := d.row, d.samples/d.planes, d.bits/8
	switch {
	case d.predictor == floatPredictor: // Differences of bytes, with all samples' highest bytes first.
		d.scratch = append(d.scratch[:0], data...)
		for i := step; i < len(data); i++ {
			d.scratch[i] += d.scratch[i-step]
		}
		clear(row)
		for place := range size {
			for i, b := range d.scratch[place*len(row):][:len(row)] {
				row[i] = row[i]<<8 | uint64(b)
			}
		}
	case d.bits == 8:
		for i, b := range data {
			row[i] = uint64(b)
		}
	case d.bits == 16 || d.bits == 32 || d.bits == 64:
		for i := range row {
			row[i] = d.number(data[i*size:][:size])
		}
	default: // Other depths are packed highest bit first, whatever the byte order.
		packed := bitReader{data: data}
		for i := range row {
			row[i] = packed.read(d.bits)
		}
	}
	if d.predictor == horizontalPredictor {
		mask := uint64(1)<<d.bits - 1
		for i := step; i < len(row); i++ {
			row[i] = (row[i] + row[i-step]) & mask
		}
	}
}

// subsampledBytes is the size of so many rows of a block. They are stored in units: a rectangle of luma, one Cb and one Cr.
func (d *decoder) subsampledBytes(rows int) int {
	unit := d.subsampling
	return divideUp(d.block.X, unit.X) * divideUp(rows, unit.Y) * (unit.X*unit.Y + 2)
}

// upsample gives each pixel its unit's chroma, as libtiff does: [rows,block.X,3].
func (d *decoder) upsample(units []byte, rows int) []byte {
	size, pixels := d.subsampling, make([]byte, 0, rows*d.rowBytes())
	lumas, across := size.X*size.Y, divideUp(d.block.X, size.X)
	for y := range rows {
		for x := range d.block.X {
			unit := units[(y/size.Y*across+x/size.X)*(lumas+2):]
			pixels = append(pixels, unit[y%size.Y*size.X+x%size.X], unit[lumas], unit[lumas+1])
		}
	}
	return pixels
}

// bitReader reads the highest bit of each byte first, and zeros beyond the end.
type bitReader struct {
	data     []byte
	position int
}

// peek gives the next count bits, at most 32.
func (r *bitReader) peek(count int) uint64 {
	var window uint64
	first, end := r.position/8, divideUp(r.position+count, 8)
	for i := first; i < end; i++ {
		if window <<= 8; i < len(r.data) {
			window |= uint64(r.data[i])
		}
	}
	return window >> (8*end - r.position - count) & (1<<count - 1)
}

func (r *bitReader) read(count int) uint64 {
	value := r.peek(count)
	r.position += count
	return value
}

func (r *bitReader) isPastEnd() bool { return r.position > 8*len(r.data) }

package imaging

import (
	"encoding/binary"
	"image"
	"math/bits"
	"slices"

	"golang.org/x/image/tiff"
)

// The TIFF tags that we read ourselves.
const (
	tiffCompression  = 259
	tiffPhotometric  = 262
	tiffFillOrder    = 266
	tiffStripOffsets = 273
	tiffRowsPerStrip = 278
	tiffStripBytes   = 279
	tiffTileWidth    = 322
	tiffTileLength   = 323
	tiffTileOffsets  = 324
	tiffTileBytes    = 325
)

// tiffFile is a file whose header package tiff has accepted.
type tiffFile []byte

// values gives the numbers of a tag of the first page.
func (f tiffFile) values(tag uint16) (values []int) {
	var order binary.ByteOrder = binary.LittleEndian
	if f[0] == 'M' {
		order = binary.BigEndian
	}
	directory := f[order.Uint32(f[4:]):]
	for entry := range slices.Chunk(directory[2:][:12*int(order.Uint16(directory))], 12) {
		size := map[uint16]int{1: 1, 3: 2, 4: 4}[order.Uint16(entry[2:])] // by type: BYTE, SHORT or LONG
		if order.Uint16(entry) != tag || size == 0 {
			continue
		}
		content, length := entry[8:], size*int(order.Uint32(entry[4:]))
		if length > len(content) {
			content = f[order.Uint32(content):]
		}
		for value := range slices.Chunk(content[:length], size) {
			switch size {
			case 1:
				values = append(values, int(value[0]))
			case 2:
				values = append(values, int(order.Uint16(value)))
			default:
				values = append(values, int(order.Uint32(value)))
			}
		}
	}
	return values
}

// value is a tag's first number, or 0.
func (f tiffFile) value(tag uint16) int { return append(f.values(tag), 0)[0] }

// decode mends two things that package tiff gets wrong. It takes a fax's white runs for white, though
// they are zeros, whose colour the photometric tag gives. And it heeds the fill order only in a fax.
func (f tiffFile) decode() (image.Image, error) {
	const group3, group4, whiteIsZero, lowestBitFirst = 3, 4, 0, 2
	compression := f.value(tiffCompression)
	fax := compression == group3 || compression == group4
	if !fax && f.value(tiffFillOrder) == lowestBitFirst {
		f = f.withBitsReversed()
	}
	img, err := tiff.Decode(peekable(f))
	if err != nil || !fax || f.value(tiffPhotometric) == whiteIsZero {
		return img, err
	}
	switch img := img.(type) {
	case *image.Gray:
		for i := range img.Pix {
			img.Pix[i] ^= 0xff
		}
	case *image.Paletted:
		for i := range img.Pix {
			img.Pix[i] ^= 1
		}
	}
	return img, nil
}

// withBitsReversed returns a copy with each byte of the strips or tiles mirrored.
func (f tiffFile) withBitsReversed() tiffFile {
	reversed, done := slices.Clone(f), 0
	lengths := append(f.values(tiffStripBytes), f.values(tiffTileBytes)...)
	for i, start := range append(f.values(tiffStripOffsets), f.values(tiffTileOffsets)...) {
		if done += lengths[i]; done > len(f) { // Strips that overlap would otherwise take for ever.
			break
		}
		for j, b := range f[start:][:lengths[i]] {
			reversed[start+j] = bits.Reverse8(b)
		}
	}
	return reversed
}

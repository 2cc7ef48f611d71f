package tiff

import (
	"encoding/binary"
	"errors"
	"math"
)

// The tags that are read.
const (
	tagSubfileType     = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripBytes      = 279
	tagPlanar          = 284
	tagGroup3Options   = 292
	tagPredictor       = 317
	tagColourMap       = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileBytes       = 325
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagLumaWeights     = 529
	tagSubsampling     = 530
	tagReferenceLevels = 532
	tagXMP             = 700
	tagNoData          = 42113 // GDAL's
)

var errDirectory = errors.New("its directory lies outside the file")

// directory is an image file directory: the tags of one page. It reads them in place, and allocates nothing.
type directory struct {
	file    []byte
	order   binary.ByteOrder
	word    int    // the bytes in an offset or a count: 4, or 8 in a BigTIFF
	entries []byte // each is a tag, a type, a count, and the values or their offset
	next    uint64 // the next page's offset, or 0
}

func firstDirectory(file []byte) (directory, error) {
	if len(file) < 16 {
		return directory{}, errDirectory
	}
	d := directory{file: file, order: binary.LittleEndian}
	if file[0] == 'M' {
		d.order = binary.BigEndian
	}
	switch string(file[:4]) {
	case "II*\x00", "MM\x00*":
		d.word = 4
	case "II+\x00", "MM\x00+":
		d.word = 8
	default:
		return directory{}, errDirectory
	}
	return d.at(d.number(file[d.word:][:d.word]))
}

// at reads another directory of the same file.
func (d directory) at(offset uint64) (directory, error) {
	countSize := uint64(2)
	if d.word == 8 {
		countSize = 8
	}
	count := d.number(d.span(offset, countSize))
	length := min(count, math.MaxUint16) * uint64(d.entrySize())
	if d.entries = d.span(offset+countSize, length); len(d.entries) == 0 {
		return d, errDirectory
	}
	d.next = d.number(d.span(offset+countSize+length, uint64(d.word)))
	return d, nil
}

func (d directory) entrySize() int { return 4 + 2*d.word }

// span is a part of the file, or nil if the file does not hold all of it.
func (d directory) span(offset, length uint64) []byte {
	if size := uint64(len(d.file)); offset > size || length > size-offset {
		return nil
	}
	return d.file[offset:][:length]
}

// number reads an unsigned integer as wide as b.
func (d directory) number(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(d.order.Uint16(b))
	case 4:
		return uint64(d.order.Uint32(b))
	case 8:
		return d.order.Uint64(b)
	}
	return 0
}

// field is the values of a tag, of size bytes each.
type field struct {
	data []byte
	size int
}

func (f field) count() int { return len(f.data) / max(f.size, 1) }

// typeSizes gives the bytes in a value of each type. A fraction is taken as two integers.
var typeSizes = [...]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 1, 7: 1, 8: 2, 9: 4, 13: 4, 16: 8, 17: 8, 18: 8}

// field has no values if the tag is absent, or they lie outside the file.
func (d directory) field(tag uint16) field {
	const fraction = 5
	for rest := d.entries; len(rest) > 0; rest = rest[d.entrySize():] {
		kind := int(d.order.Uint16(rest[2:]))
		if d.order.Uint16(rest) != tag || kind >= len(typeSizes) {
			continue
		}
		size, inline := typeSizes[kind], rest[4+d.word:][:d.word]
		length := min(d.number(rest[4:][:d.word]), math.MaxUint32) * uint64(size)
		if kind == fraction {
			length *= 2
		}
		if length <= uint64(d.word) {
			return field{inline[:length], size}
		}
		return field{d.span(d.number(inline), length), size}
	}
	return field{}
}

// value is a field's i-th number, or otherwise if it has none.
func (d directory) value(f field, i, otherwise int) int {
	if i >= f.count() {
		return otherwise
	}
	return int(min(d.number(f.data[i*f.size:][:f.size]), math.MaxInt32))
}

// first is a tag's first number, or otherwise if it has none.
func (d directory) first(tag uint16, otherwise int) int { return d.value(d.field(tag), 0, otherwise) }

// Orientation reads that tag from EXIF data, which is laid out as a TIFF file. It is 0 if there is none.
func Orientation(exif []byte) uint16 {
	d, err := firstDirectory(exif)
	if err != nil {
		return 0
	}
	return uint16(d.first(tagOrientation, 0))
}

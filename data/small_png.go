package data

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// Package png makes a new inflater for each file, which is much of the work up to this size.
const smallPNGSide = 128

// smallPNG decodes the commonest small PNG files without allocating: 8-bit grey or RGB, not
// interlaced, with no transparency or metadata. Whatever it declines, package png reads or refuses.
type smallPNG struct {
	packed, rows []uint8
	source       bytes.Reader
	inflater     io.ReadCloser
	pic          picture
}

var smallPNGs = sync.Pool{New: func() any { return new(smallPNG) }}

// viewSmallPNG lends the file's picture to use, if it is of that kind and sound.
func viewSmallPNG(file []byte, use func(*picture)) bool {
	// The signature, then a header of width, height, depth, colour type and three zeros.
	const signature, start, headerEnd = "\x89PNG\r\n\x1a\n", "\x00\x00\x00\x0dIHDR", 29
	if len(file) < headerEnd || string(file[:16]) != signature+start {
		return false
	}
	width, height := binary.BigEndian.Uint32(file[16:]), binary.BigEndian.Uint32(file[20:])
	if min(width, height) == 0 || max(width, height) > smallPNGSide {
		return false
	}
	space, step := greySpace, 1
	switch string(file[24:headerEnd]) {
	case "\x08\x00\x00\x00\x00":
	case "\x08\x02\x00\x00\x00":
		space, step = rgbSpace, 3
	default:
		return false
	}
	d := smallPNGs.Get().(*smallPNG)
	defer smallPNGs.Put(d)
	stride := 1 + int(width)*step // each row starts with its filter's number
	if !d.gather(file[len(signature):]) || !d.inflate(stride, int(height)) || !unfilter(d.rows, stride, step) {
		return false
	}
	d.pic = picture{width: int(width), height: int(height), space: space, planes: [3]plane{{d.rows[stride+1:], stride, step, 1, 1}}}
	use(&d.pic)
	return true
}

// gather checks the chunks and joins those that hold pixels.
func (d *smallPNG) gather(chunks []byte) bool {
	const framing = 12 // length, name and checksum
	d.packed = d.packed[:0]
	for first := true; len(chunks) >= framing; first = false {
		length := binary.BigEndian.Uint32(chunks)
		if uint64(length) > uint64(len(chunks)-framing) || crc32.ChecksumIEEE(chunks[4:8+length]) != binary.BigEndian.Uint32(chunks[8+length:]) {
			return false
		}
		switch string(chunks[4:8]) {
		case "IDAT":
			d.packed = append(d.packed, chunks[8:8+length]...)
		case "IEND":
			return length == 0
		case "pHYs", "sRGB", "gAMA", "cHRM", "tIME", "bKGD":
		default:
			if !first {
				return false
			}
		}
		chunks = chunks[framing+length:]
	}
	return false
}

// inflate fills d.rows with a row of zeros and then the picture's rows.
func (d *smallPNG) inflate(stride, height int) bool {
	var err error
	if d.source.Reset(d.packed); d.inflater == nil {
		d.inflater, err = zlib.NewReader(&d.source)
	} else {
		err = d.inflater.(zlib.Resetter).Reset(&d.source, nil)
	}
	if err != nil {
		d.inflater = nil
		return false
	}
	d.rows = grow(d.rows, (1+height)*stride)
	if _, err := io.ReadFull(d.inflater, d.rows[stride:]); err != nil {
		return false
	}
	extra, err := d.inflater.Read(d.rows[:stride]) // at the end, this tests the checksum
	clear(d.rows[:stride])
	return extra == 0 && errors.Is(err, io.EOF)
}

// unfilter undoes PNG's prediction of each byte from those to its left and above it.
func unfilter(rows []uint8, stride, step int) bool {
	const none, sub, up, average, paeth = 0, 1, 2, 3, 4
	for start := stride; start < len(rows); start += stride {
		row := rows[start+1 : start+stride]
		above := rows[start+1-stride:][:len(row)]
		switch rows[start] {
		case none:
		case sub:
			for i := step; i < len(row); i++ {
				row[i] += row[i-step]
			}
		case up:
			for i := range row {
				row[i] += above[i]
			}
		case average:
			for channel := range step {
				for i, left := channel, 0; i < len(row); i += step {
					row[i] += uint8((left + int(above[i])) / 2)
					left = int(row[i])
				}
			}
		case paeth:
			for channel := range step {
				for i, left, corner := channel, 0, 0; i < len(row); i += step {
					row[i] += uint8(paethGuess(left, int(above[i]), corner))
					left, corner = int(row[i]), int(above[i])
				}
			}
		default:
			return false
		}
	}
	return true
}

// paethGuess picks the neighbour that is nearest to left+above-corner.
func paethGuess(left, above, corner int) int {
	guess, distance := left, max(above-corner, corner-above)
	if other := max(left-corner, corner-left); other < distance {
		guess, distance = above, other
	}
	if other := left + above - 2*corner; max(other, -other) < distance {
		guess = corner
	}
	return guess
}

// Coded data with its stuffed bytes taken out beforehand, so that reading bits is a load and a shift.

package jpeg

import (
	"bytes"
	"encoding/binary"
)

const (
	windowBytes = 1 << 12
	// blockBytes is more than a block can take in Huffman codes, and what is loaded ahead of them.
	blockBytes = 64*4 + 32
)

// window holds a stretch of one restart interval. Its offsets wrap around, which spares checking them.
type window struct {
	bytes   [windowBytes + 8]byte
	filled  uint
	limit   uint   // the last offset at which a block may begin
	rest    []byte // of the file
	ended   bool   // rest begins with a marker, or is empty
	damaged bool   // a code was met that means nothing
}

func (w *window) start(data []byte) {
	w.filled, w.rest, w.ended, w.damaged = 0, data, false, false
	w.fill(0)
}

// fill drops the bytes before an offset, and adds as many as fit.
func (w *window) fill(from uint) {
	const room = windowBytes - 2*blockBytes
	filled, rest := copy(w.bytes[:], w.bytes[from:w.filled]), w.rest
	for filled < room && !w.ended {
		part := rest[:min(len(rest), room-filled)]
		plain := bytes.IndexByte(part, 0xff)
		if plain < 0 {
			filled += copy(w.bytes[filled:], part)
			rest = rest[len(part):]
			w.ended = len(rest) == 0
			continue
		}
		filled += copy(w.bytes[filled:], part[:plain+1])
		rest = rest[plain:]
		next := 1
		for next < len(rest) && rest[next] == 0xff { // fill bytes
			next++
		}
		if w.ended = next == len(rest) || rest[next] != 0; w.ended {
			filled--
		} else {
			rest = rest[next+1:]
		}
	}
	if w.filled, w.rest, w.limit = uint(filled), rest, room-blockBytes; w.ended {
		clear(w.bytes[filled:][:blockBytes])
		w.limit = w.filled + 8
	}
}

// cursor is a place in a window. It is passed by value, so that it stays in registers.
type cursor struct {
	bits  uint64 // the next 56 or more, from the top
	ahead uint64 // at least 24 of them, which are known two cycles sooner
	count uint   // of bits that come before the byte at next
	next  uint
}

func (w *window) first() cursor {
	c := cursor{}.skip(w, 0)
	c.ahead = c.bits
	return c
}

// skip passes over up to 32 bits.
func (c cursor) skip(w *window, n uint) cursor {
	ahead, count := c.bits<<(n&63), c.count-n
	return cursor{ahead | binary.BigEndian.Uint64(w.bytes[c.next%windowBytes:])>>(count&63), ahead, count | 56, c.next + 7 - count>>3}
}

// peek gives the next n bits, of 0 to 32.
func (c cursor) peek(n uint) uint64 { return c.bits >> 32 >> ((32 - n) & 63) }

// slide is for a cursor beyond the limit, while there is more data.
func (w *window) slide(c cursor) cursor {
	w.fill(c.next)
	c.next = 0
	return c
}

// overran reports whether a cursor has taken more bits than the interval has.
func (w *window) overran(c cursor) bool { return w.ended && 8*c.next > 8*w.filled+c.count }

// Huffman tables (T.81, annex C), as lookups by the next bits of the data.

package jpeg

import "bytes"

const (
	longestCode = 16
	lookupBits  = 10
	skipBits    = 12
	// endOfBand is the advance of a symbol that ends a block's coefficients.
	endOfBand = 128
)

// symbol is a code together with the bits of magnitude that follow it.
type symbol struct {
	length  uint8 // of both; 0 if they are not known
	advance uint8 // the zeros before the coefficient, and the coefficient
	offset  int16 // gives the value when it is added to all those bits
}

// value is a coefficient, or for an end of band the number of blocks that it ends. The cursor is at the code.
func (s symbol) value(c cursor) int16 { return int16(c.bits>>(-s.length&63)) + s.offset }

type huffmanTable struct {
	lookup [1 << lookupBits]symbol // where the code and the bit after it, which is the sign, fit
	skips  skipTable

	codes       []byte // as in the file
	class       uint8
	progressive bool
	hasSkips    bool
	end         [longestCode + 1]uint32 // past the codes of each length, in the top bits of 16
	first       [longestCode + 1]int    // the place in codes of each length's symbols, less its first code
}

// build does nothing if the table is the last one again, as it is for most files from one source.
func (t *huffmanTable) build(codes []byte, class uint8, progressive bool) error {
	if len(codes) == 0 {
		return malformed("scan header")
	}
	if bytes.Equal(codes, t.codes) && progressive == t.progressive {
		return nil
	}
	t.codes, t.class, t.progressive, t.hasSkips = append(t.codes[:0], codes...), class, progressive, false
	code, place := 0, longestCode
	for length := 1; length <= longestCode; length++ {
		count := int(codes[length-1])
		t.first[length] = place - code
		if code, place = code+count, place+count; code > 1<<length {
			t.codes = t.codes[:0]
			return malformed("Huffman table")
		}
		t.end[length] = uint32(code) << (longestCode - length)
		code <<= 1
	}
	filled := 0
	t.eachCode(lookupBits-1, func(code, length int) {
		for sign := range 2 {
			s, span := t.symbolOf(code, length, sign), 1<<(lookupBits-1-length)
			for i := range span {
				t.lookup[filled+i] = s
			}
			filled += span
		}
	})
	clear(t.lookup[filled:])
	return nil
}

// eachCode visits the codes up to a length, in order.
func (t *huffmanTable) eachCode(longest int, visit func(code, length int)) {
	for length := 1; length <= longest; length++ {
		for code := t.end[length-1] >> (longestCode - length); code < t.end[length]>>(longestCode-length); code++ {
			visit(int(code), length)
		}
	}
}

// symbolOf describes a code that has a given bit after it.
func (t *huffmanTable) symbolOf(code, length, sign int) symbol {
	meaning := int(t.codes[t.first[length]+code])
	zeros, size, offset := meaning>>4, meaning&15, 0
	advance := zeros + 1
	switch {
	case t.class == acClass && size == 0 && zeros < 15:
		if advance, offset = endOfBand, 1; t.progressive {
			size, offset = zeros, 1<<zeros
		}
	case sign == 0:
		offset = 1 - 1<<size
	}
	return symbol{uint8(length + size), uint8(advance), int16(offset - code<<size)}
}

// search is for the long codes. One that the table lacks marks the window, and ends the band.
func (t *huffmanTable) search(w *window, bits uint64) symbol {
	for length := lookupBits; length <= longestCode; length++ {
		if uint32(bits>>48) < t.end[length] {
			return t.symbolOf(int(bits>>(64-length)), length, int(bits>>(63-length)&1))
		}
	}
	w.damaged = true
	return symbol{1, endOfBand, 1}
}

// skipTable steps over as many AC symbols as begin within the next skipBits. Entry 1<<n | bits is for
// n bits: each width is built on the narrower ones, and only the widest is used.
type skipTable struct {
	length  [2 << skipBits]uint8
	advance [2 << skipBits]uint8 // the sum of the symbols'
}

func (t *huffmanTable) buildSkips() {
	if t.hasSkips {
		return
	}
	t.hasSkips = true
	lengths, advances := &t.skips.length, &t.skips.advance
	for width := 1; width <= skipBits; width++ {
		at := 1 << width
		t.eachCode(width, func(code, length int) {
			s := t.symbolOf(code, length, 0)
			left := width - int(s.length)
			for suffix := range 1 << (width - length) {
				lengths[at], advances[at] = s.length, s.advance
				if left > 0 && s.advance != endOfBand {
					if rest := 1<<left | suffix&(1<<left-1); advances[rest]%endOfBand+s.advance < 63 {
						lengths[at], advances[at] = s.length+lengths[rest], s.advance+advances[rest]
					}
				}
				at++
			}
		})
		for ; at < 2<<width; at++ { // A longer code looks like too long a step.
			lengths[at], advances[at] = 0, 64
		}
	}
}

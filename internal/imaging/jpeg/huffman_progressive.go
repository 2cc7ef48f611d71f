// Progressive Huffman decoding (T.81, G.2): a scan brings one band of frequencies, or one more bit of it.

package jpeg

import (
	"math/bits"

	"github.com/cnn/cnn/internal/kernel"
)

func (h *huffmanDecoder) decodeProgressive(s *scan, units []unit, from, to int) {
	w, c := &h.window, h.cursor
	for mcu := from; mcu < to; mcu++ {
		for i := range units {
			if c.next > w.limit {
				if w.ended {
					h.cursor = c
					return
				}
				c = w.slide(c)
			}
			switch u := &units[i]; {
			case s.first > 0 && s.refines:
				c = h.refineAC(s, u, mcu, c)
			case s.first > 0 && h.endedBands > 0:
				h.endedBands--
			case s.first > 0:
				c = h.firstAC(s, u, mcu, c)
			case s.refines:
				u.block(mcu)[0] |= int16(c.peek(1)) * s.bit
				c = c.skip(w, 1)
			default:
				dc := u.dc.lookup[c.ahead>>(64-lookupBits)]
				if dc.length == 0 {
					dc = u.dc.search(w, c.bits)
				}
				h.predictions[u.component] += dc.value(c)
				u.block(mcu)[0] = h.predictions[u.component] * s.bit
				c = c.skip(w, uint(dc.length))
			}
		}
	}
	h.cursor = c
}

func (h *huffmanDecoder) firstAC(s *scan, u *unit, mcu int, c cursor) cursor {
	w, b, nonzero := &h.window, u.block(mcu), u.nonzero[mcu]
	for k := s.first - 1; k < s.last; {
		symbol := u.ac.lookup[c.ahead>>(64-lookupBits)]
		if symbol.length == 0 {
			symbol = u.ac.search(w, c.bits)
		}
		value := symbol.value(c)
		c = c.skip(w, uint(symbol.length))
		if k += uint(symbol.advance); k >= endOfBand {
			h.endedBands = int(value) - 1
		} else if value != 0 {
			b[places[k%64]%kernel.IDCTGroup] = value * s.bit
			nonzero |= 1 << (k % 64)
		}
	}
	u.nonzero[mcu] = nonzero
	return c
}

// refineAC reads new coefficients of ±1, whose runs count only the coefficients that are still zero.
// Each of the others that a run passes has a correction bit. Those are gathered, and applied at the end.
func (h *huffmanDecoder) refineAC(s *scan, u *unit, mcu int, c cursor) cursor {
	w, b, known := &h.window, u.block(mcu), u.nonzero[mcu]&s.band
	var corrections uint64
	zeros, uncorrected := s.band&^known, known
	for left := s.band; left != 0; {
		passed := left
		if h.endedBands > 0 {
			h.endedBands--
		} else {
			symbol := u.ac.lookup[c.ahead>>(64-lookupBits)]
			if symbol.length == 0 {
				symbol = u.ac.search(w, c.bits)
			}
			value := symbol.value(c)
			if c = c.skip(w, uint(symbol.length)); symbol.advance == endOfBand {
				h.endedBands = int(value) - 1
			} else {
				for range symbol.advance - 1 {
					zeros &= zeros - 1
				}
				passed = zeros ^ (zeros - 1)
				if value != 0 && zeros != 0 {
					b[places[bits.TrailingZeros64(zeros)%64]%kernel.IDCTGroup] = value * s.bit
					u.nonzero[mcu] |= zeros & passed
				}
				zeros &^= passed
			}
		}
		n := uint(bits.OnesCount64(uncorrected & passed))
		if n > 32 {
			corrections, c, n = corrections<<32|c.peek(32), c.skip(w, 32), n-32
		}
		corrections, c = corrections<<(n&63)|c.peek(n), c.skip(w, n)
		left, uncorrected = left&^passed, uncorrected&^passed
	}
	corrections <<= (64 - bits.OnesCount64(known)) & 63
	for ; corrections != 0; known, corrections = known&(known-1), corrections<<1 {
		coefficient := &b[places[bits.TrailingZeros64(known)%64]%kernel.IDCTGroup]
		*coefficient += (*coefficient>>15 | 1) * s.bit & int16(int64(corrections)>>63)
	}
	return c
}

// Sequential Huffman decoding (T.81, F.2.2).

package jpeg

import "github.com/cnn/cnn/internal/kernel"

// huffmanDecoder reads one restart interval after another.
type huffmanDecoder struct {
	window
	cursor      cursor
	predictions [mostComponents]int16
	endedBands  int // blocks of a progressive scan that have no further coefficients
}

func (h *huffmanDecoder) start(data []byte) {
	h.window.start(data)
	h.cursor, h.predictions, h.endedBands = h.first(), [mostComponents]int16{}, 0
}

func (h *huffmanDecoder) status() (rest []byte, err error) {
	if h.overran(h.cursor) {
		return nil, errCutOff
	}
	if h.damaged {
		return nil, malformed("coded data")
	}
	return h.rest, nil
}

func (h *huffmanDecoder) decode(s *scan, c *chunk, from, to int) {
	if s.progressive {
		h.decodeProgressive(s, c.units, from, to)
	} else {
		h.decodeSequential(c.blocks[from*len(c.units) : to*len(c.units)])
	}
}

func (h *huffmanDecoder) decodeSequential(blocks []placedUnit) {
	w, c := &h.window, h.cursor
	for i := range blocks {
		if c.next > w.limit {
			if w.ended {
				break
			}
			c = w.slide(c)
		}
		u := &blocks[i]
		dc := u.dc.lookup[c.ahead>>(64-lookupBits)]
		if dc.length == 0 {
			dc = u.dc.search(w, c.bits)
		}
		prediction := &h.predictions[u.component%mostComponents]
		*prediction += dc.value(c)
		if u.block[0], c = *prediction, c.skip(w, uint(dc.length)); u.wantsAC {
			c = u.ac.decodeAC(w, c, u.block)
		} else {
			c = u.ac.skipAC(w, c)
		}
	}
	h.cursor = c
}

// decodeAC writes a block's nonzero AC coefficients.
func (t *huffmanTable) decodeAC(w *window, c cursor, b *block) cursor {
	for k := uint(0); ; {
		s := t.lookup[c.ahead>>(64-lookupBits)]
		if s.length == 0 {
			s = t.search(w, c.bits)
		}
		value := s.value(c)
		c = c.skip(w, uint(s.length))
		if k += uint(s.advance); k >= 63 {
			if k == 63 {
				b[places[63]%kernel.IDCTGroup] = value
			}
			return c
		}
		b[places[k]%kernel.IDCTGroup] = value
	}
}

// skipAC passes over a block's AC coefficients, several symbols at a time. This loop is nearly all of
// the time that a photo takes at 1/8, and is bound by the latency from one lookup to the next.
func (t *huffmanTable) skipAC(w *window, c cursor) cursor {
	for k := uint(0); ; {
		i := 1<<skipBits + c.ahead>>(64-skipBits)
		length, reached := uint(t.skips.length[i]), k+uint(t.skips.advance[i])
		if reached < 63 {
			c, k = c.skip(w, length), reached
			continue
		}
		if reached-endOfBand < 63 || reached == 63 {
			return c.skip(w, length)
		}
		// A long code, or symbols that belong to the next block.
		s := t.lookup[c.ahead>>(64-lookupBits)]
		if s.length == 0 {
			s = t.search(w, c.bits)
		}
		if c, k = c.skip(w, uint(s.length)), k+uint(s.advance); k >= 63 {
			return c
		}
	}
}

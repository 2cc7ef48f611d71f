// Arithmetic decoding of coefficients (T.81, F.2.4 and G.2). The numbers of contexts are those of tables F.4 and F.5.

package jpeg

import (
	"fmt"
	"io"
	"math/bits"
)

type arithmeticDecoder struct {
	qmDecoder
	dc          [tablesOfAKind][64]context
	ac          [tablesOfAKind][256]context
	predictions [mostComponents]int16
	category    [mostComponents]int // of the last difference, as the number of a context
	unwanted    block
}

func (a *arithmeticDecoder) start(data []byte) {
	a.qmDecoder.start(data)
	clear(a.dc[:])
	clear(a.ac[:])
	clear(a.predictions[:])
	clear(a.category[:])
}

func (a *arithmeticDecoder) status() (rest []byte, err error) {
	// An encoder leaves out the zeros before a marker, and any number of zeros decodes to something.
	if len(a.rest) < 2 && a.next > a.filled {
		return nil, fmt.Errorf("its arithmetic-coded pixels have no end marker to show that they are whole: %w", io.ErrUnexpectedEOF)
	}
	if a.damaged {
		return nil, malformed("coded data")
	}
	return a.rest, nil
}

func (a *arithmeticDecoder) decode(s *scan, c *chunk, from, to int) {
	for mcu := from; mcu < to; mcu++ {
		for i := range c.units {
			u := &c.units[i]
			b := u.block(mcu)
			switch {
			case s.first > 0:
			case !s.refines:
				a.predictions[u.component] += a.difference(s, u)
				b[0] = a.predictions[u.component] * s.bit
			case a.decide(&context{state: evenOdds}):
				b[0] |= s.bit
			}
			if !u.wantsAC {
				b = &a.unwanted
			}
			if s.first > 0 {
				u.nonzero[mcu] = a.decodeAC(s, u, b, u.nonzero[mcu])
			} else {
				a.decodeAC(s, u, b, 0)
			}
		}
	}
}

func (a *arithmeticDecoder) difference(s *scan, u *unit) int16 {
	const firstSize = 20
	contexts, category := &a.dc[u.dcSlot], a.category[u.component]
	a.category[u.component] = 0
	if !a.decide(&contexts[category]) {
		return 0
	}
	sign, side, magnitude := int16(1), 0, 0
	if a.decide(&contexts[category+1]) {
		sign, side = -1, 1
	}
	if a.decide(&contexts[category+2+side]) {
		magnitude = a.magnitude(contexts[firstSize:], 1)
	}
	bounds, top := s.conditioning[dcClass][u.dcSlot], 1<<bits.Len(uint(magnitude))>>1
	switch {
	case top < 1<<(bounds&15)>>1:
	case top > 1<<(bounds>>4)>>1:
		a.category[u.component] = 12 + 4*side
	default:
		a.category[u.component] = 4 + 4*side
	}
	return sign * int16(magnitude+1)
}

// magnitude reads a number that is at least top, a power of two: its length in unary, and then its lower bits.
func (a *arithmeticDecoder) magnitude(contexts []context, top int) int {
	const bitsOfSize = 14
	for a.decide(&contexts[0]) {
		if top, contexts = top<<1, contexts[1:]; top == 1<<15 {
			a.damaged = true
			return 0
		}
	}
	value := top
	for bit := top >> 1; bit > 0; bit >>= 1 {
		if a.decide(&contexts[bitsOfSize]) {
			value |= bit
		}
	}
	return value
}

// decodeAC reads a band, or one more bit of it. It takes and returns the block's mask of nonzero coefficients.
func (a *arithmeticDecoder) decodeAC(s *scan, u *unit, b *block, nonzero uint64) uint64 {
	const lowSizes, highSizes = 189, 217
	contexts, known := &a.ac[u.acSlot], uint64(0)
	if s.refines {
		known = nonzero & s.band
	}
	for k := max(s.first, 1); k <= s.last && (known>>k != 0 || !a.decide(&contexts[3*k-3])); k++ {
		for known>>k&1 == 0 && !a.decide(&contexts[3*k-2]) {
			if k++; k > s.last {
				a.damaged = true
				return nonzero
			}
		}
		coefficient, size := &b[places[k]], &contexts[3*k-1]
		if known>>k&1 != 0 {
			if a.decide(size) {
				*coefficient += (*coefficient>>15 | 1) * s.bit
			}
			continue
		}
		if *coefficient, nonzero = s.bit, nonzero|1<<k; a.decide(&context{state: evenOdds}) {
			*coefficient = -s.bit
		}
		switch {
		case s.refines || !a.decide(size):
		case !a.decide(size):
			*coefficient *= 2
		case k <= uint(s.conditioning[acClass][u.acSlot]):
			*coefficient *= int16(a.magnitude(contexts[lowSizes:], 2) + 1)
		default:
			*coefficient *= int16(a.magnitude(contexts[highSizes:], 2) + 1)
		}
	}
	return nonzero
}

// Chroma upsampling and colour conversion in 16-bit arithmetic. See kernel.Upsample and kernel.Colours.

package main

import (
	"fmt"

	"github.com/cnn/cnn/internal/kernel"
)

// upsample reads a row as pairs of neighbours, from an even sample and from an odd one. A pair gives
// the two pixels between its samples.
func upsample(r *routine) {
	m, sample, gaps := r.x86(), r.register(), r.from(r.register(), r.length("Near"))
	out, near, far := r.from(r.register(), r.field("Out")), r.from(r.register(), r.field("Near")), r.from(r.register(), r.field("Far"))
	factors := func(left, right int) vector {
		v := r.vector()
		m.instruction("VMOVDQU", m.wordPairs(right<<8|left, right<<8|left), v)
		return v
	}
	nearFactors, farFactors := []vector{factors(9, 3), factors(3, 9)}, []vector{factors(3, 1), factors(1, 3)}
	biases := r.newVectors(2)
	m.instruction("VPBROADCASTW", r.fieldAddress("OddBias"), biases[0])
	m.instruction("VPBROADCASTW", r.fieldAddress("EvenBias"), biases[1])
	r.increase(gaps, literal(-1))
	r.eachBlock(sample, gaps, kernel.VectorBytes, func() {
		pairs, nears, fars, spare, second := r.newVectors(2), r.vector(), r.vector(), r.vector(), r.vector()
		for from, pair := range pairs {
			m.instruction("VMOVDQU", byteAt(near, sample, from), nears)
			m.instruction("VMOVDQU", byteAt(far, sample, from), fars)
			for i, pixel := range []vector{pair, second} {
				m.instruction("VPMADDUBSW", nearFactors[i], nears, pixel)
				m.instruction("VPMADDUBSW", farFactors[i], fars, spare)
				m.instruction("VPADDW", biases[i], pixel, pixel)
				m.instruction("VPADDW", spare, pixel, pixel)
				m.instruction("VPSRLW", "$4", pixel, pixel)
			}
			m.instruction("VPSLLW", "$8", second, second)
			m.instruction("VPOR", second, pair, pair)
		}
		m.instruction("VPUNPCKLWD", pairs[1], pairs[0], nears)
		m.instruction("VPUNPCKHWD", pairs[1], pairs[0], fars)
		for i, halves := range []string{"$0x20", "$0x31"} {
			m.instruction("VPERM2I128", halves, fars, nears, spare)
			m.instruction("VMOVDQU", spare, fmt.Sprintf("%d(%s)(%s*2)", 1+i*kernel.VectorBytes, out, sample))
		}
	})
}

// packColours loads 32 values of each channel, lets convert make them red, green and blue, and interleaves those.
func packColours(r *routine, convert func(channels []vector)) {
	m, x, at := r.x86(), r.register(), r.register()
	var rows []scalar
	for _, field := range []string{"First", "Second", "Third"} {
		rows = append(rows, r.from(r.register(), r.field(field)))
	}
	r.eachBlock(x, r.length("First"), kernel.VectorBytes, func() {
		channels := r.newVectors(3)
		for c, v := range channels {
			m.instruction("VMOVDQU", byteAt(rows[c], x, 0), v)
		}
		r.scope(func() { convert(channels) })

		// Each half's 16 pixels become three parts of 16 bytes. A channel's bytes all have different
		// places in their parts, so one shuffle puts them there, and blends pick the channels.
		channelAt := func(part, i int) int { return (16*part + i) % 3 }
		for c, v := range channels {
			m.instruction("VPSHUFB", m.bytePattern(fmt.Sprint("spread", c), func(i int) int {
				part := (c - i%3 + 3) % 3
				return (16*part + i) / 3
			}), v, v)
		}
		masks, parts := r.newVectors(3), r.newVectors(3)
		for remainder, mask := range masks {
			m.instruction("VMOVDQU", m.bytePattern(fmt.Sprint("third", remainder), func(i int) int {
				return map[bool]int{true: 0xff}[i%3 == remainder]
			}), mask)
		}
		for part, v := range parts {
			m.instruction("VPBLENDVB", masks[1], channels[channelAt(part, 1)], channels[channelAt(part, 0)], v)
			m.instruction("VPBLENDVB", masks[2], channels[channelAt(part, 2)], v, v)
		}
		r.emit("LEAQ (%s)(%[1]s*2), %s", x, at)
		r.increase(at, r.field("Out"))
		for part, v := range parts {
			m.instruction("VMOVDQU", lowHalf(v), address{base: at, offset: 16 * part})
		}
		for part, v := range parts {
			m.instruction("VEXTRACTI128", "$1", v, address{base: at, offset: 48 + 16*part})
		}
	})
}

// yCbCrToRGB works in units of 2^-15, which gives the same bytes as libjpeg's 2^-16 for every input.
func yCbCrToRGB(r *routine, channels []vector) {
	m, zero, halves := r.x86(), r.vector(), [][]vector{r.newVectors(3), r.newVectors(3)}
	each := func(n int) string { return m.wordPairs(n, n) }
	low, high, y := r.vector(), r.vector(), r.vector()
	r.zero(zero)
	for half, unpack := range []string{"VPUNPCKLBW", "VPUNPCKHBW"} {
		red, green, blue := halves[half][0], halves[half][1], halves[half][2]
		cb, cr := blue, red
		for c, v := range []vector{y, cb, cr} {
			m.instruction(unpack, zero, channels[c], v)
		}
		m.instruction("VPSUBW", each(128), cb, cb)
		m.instruction("VPSUBW", each(128), cr, cr)

		m.instruction("VPUNPCKLWD", cr, cb, low)
		m.instruction("VPUNPCKHWD", cr, cb, high)
		for _, v := range []vector{low, high} {
			m.instruction("VPMADDWD", m.wordPairs(kernel.CbInGreen/2, kernel.CrInGreen/2), v, v)
			m.instruction("VPADDD", m.wordPairs(1<<14, 0), v, v)
			m.instruction("VPSRAD", "$15", v, v)
		}
		m.instruction("VPACKSSDW", high, low, green)
		m.instruction("VPADDW", y, green, green)

		addShare := func(chroma vector, share int) { // A share is above 1, and only its fraction fits 16 bits.
			m.instruction("VPMULHRSW", each((share-1<<16)/2), chroma, low)
			m.instruction("VPADDW", y, chroma, chroma)
			m.instruction("VPADDW", low, chroma, chroma)
		}
		addShare(cr, kernel.CrInRed)
		addShare(cb, kernel.CbInBlue)
	}
	for c, v := range channels {
		m.instruction("VPACKUSWB", halves[1][c], halves[0][c], v)
	}
}

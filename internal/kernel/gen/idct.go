// JPEG's inverse DCT, with one block in each 32-bit lane, so that neither pass transposes. See kernel.IDCT.

package main

import (
	"fmt"
	"math"

	"github.com/cnn/cnn/internal/kernel"
)

// idctMachine spells the integer instructions of the inverse DCT. A lane holds an int32 or a pair of int16.
type idctMachine interface {
	dequantise(dst vector, coefficients, steps address)
	dotPairs(dst, pairs vector, low, high int32) // dst = low·pairs.low + high·pairs.high
	addIntegers(dst, a, b vector)
	subtractIntegers(dst, a, b vector)
	addLiteral(dst vector, n int32)
	shiftRight(dst, src vector, bits int)
	insertHigh(pairs, src vector, bits int)    // pairs.high = src >> bits, which may overwrite src
	storeSamples(out scalar, samples []vector) // clamped to bytes, as [lanes,len(samples)]
}

func writeIDCT(f *file) string {
	f.useAVX2()
	var routines []string
	for _, n := range []int{2, 4, 8} {
		name := f.routine(fmt.Sprintf("idctI16To%dx%[1]d", n), "IDCT", func(r *routine) {
			idct{r, r.machine.(idctMachine), kernel.IDCTBases[n]}.write()
		})
		routines = append(routines, fmt.Sprint(n, ": ", name))
	}
	return fmt.Sprintf("IDCT: [9]func(*IDCT)%s,\n", list(routines))
}

type idct struct {
	*routine
	m     idctMachine
	basis *kernel.IDCTBasis
}

const pairBytes = 4 * kernel.IDCTBlocks // of one pair of coefficients, in all blocks of a group

func (t idct) write() {
	coefficients, steps := t.from(t.register(), t.field("Coefficients")), t.from(t.register(), t.field("Steps"))
	out, row, between := t.from(t.register(), t.field("Out")), t.register(), t.register()
	end := t.from(t.register(), t.length("Coefficients"))
	t.increase(end, end)
	t.increase(end, coefficients)
	t.stack(between, 4*t.basis.N) // [N,4] vectors of pairs of columns
	t.loop(func() {
		for lane := 0; lane < kernel.IDCTBlocks; lane += t.Lanes {
			t.scope(func() { t.columns(address{base: coefficients, offset: 4 * lane}, steps, between) })
			t.set(row, out)
			for y := range t.basis.N {
				t.scope(func() { t.row(row, address{base: between, offset: 4 * y * t.vectorBytes()}) })
				t.increase(row, t.field("Stride"))
			}
			t.increase(out, literal(t.Lanes*t.basis.N))
		}
		zeros := t.vector()
		t.zero(zeros)
		for offset := 0; offset < 2*kernel.IDCTGroup; offset += t.vectorBytes() {
			t.store(address{base: coefficients, offset: offset}, zeros)
		}
		t.increase(coefficients, literal(2*kernel.IDCTGroup))
	}, func(top string) { t.jumpIfBelow(coefficients, end, top) })
}

// reads reports whether any sample depends on a frequency.
func (t idct) reads(frequency int) bool { return t.basis.Weights[0][frequency] != 0 }

func (t idct) readsPair(i int) bool {
	return t.reads(kernel.IDCTPairs[i][0]) || t.reads(kernel.IDCTPairs[i][1])
}

// columns is the first pass. It takes two columns at a time, whose results the second pass reads as pairs.
func (t idct) columns(group address, steps, between scalar) {
	in, results := t.newVectors(4), t.newVectors(t.basis.N)
	for i, pair := range kernel.IDCTPairs {
		if !t.readsPair(i) {
			continue
		}
		for half, column := range pair {
			if !t.reads(column) {
				continue
			}
			for j, v := range in {
				if offset := group.offset + (4*column+j)*pairBytes; t.readsPair(j) {
					t.m.dequantise(v, address{base: group.base, offset: offset}, address{base: steps, offset: offset})
				}
			}
			if half == 0 {
				t.pass(in, 0, results)
				continue
			}
			t.sums(in, 0, func(y int, sum vector) { t.m.insertHigh(results[y], sum, t.basis.Shifts[0]) })
		}
		for y, v := range results {
			t.store(address{base: between, offset: (4*y + i) * t.vectorBytes()}, v)
		}
	}
}

// row is the second pass, for one row of samples.
func (t idct) row(out scalar, pairs address) {
	in, samples := t.newVectors(4), t.newVectors(t.basis.N)
	for i, v := range in {
		if t.readsPair(i) {
			t.load(v, address{base: pairs.base, offset: pairs.offset + i*t.vectorBytes()})
		}
	}
	t.pass(in, 1, samples)
	t.m.storeSamples(out, samples)
}

func (t idct) pass(in []vector, pass int, samples []vector) {
	t.sums(in, pass, func(i int, sum vector) { t.m.shiftRight(samples[i], sum, t.basis.Shifts[pass]) })
}

// sums gives use each sample's biased sum. Mirrored samples share their even and odd parts.
func (t idct) sums(in []vector, pass int, use func(sample int, sum vector)) {
	t.scope(func() {
		even, odd, term := t.vector(), t.vector(), t.vector()
		dot := func(dst vector, weights [8]int32, i int) {
			low, high := weights[kernel.IDCTPairs[i][0]], weights[kernel.IDCTPairs[i][1]]
			if low <= math.MaxInt16 {
				t.m.dotPairs(dst, in[i], low, high)
				return
			}
			t.m.dotPairs(dst, in[i], low/2, high/2)
			t.m.addIntegers(dst, dst, dst)
		}
		for i, weights := range t.basis.Weights {
			for part, sum := range []vector{even, odd} {
				if dot(sum, weights, 2*part); t.readsPair(2*part + 1) {
					dot(term, weights, 2*part+1)
					t.m.addIntegers(sum, sum, term)
				}
			}
			t.m.addLiteral(even, t.basis.Bias(pass))
			t.m.addIntegers(term, even, odd)
			t.m.subtractIntegers(even, even, odd)
			use(i, term)
			use(t.basis.N-1-i, even)
		}
	})
}

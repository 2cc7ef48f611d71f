package tiff

import (
	"errors"
	"io"
	"math/bits"
	"strings"
	"sync"
)

// This file decodes ITU-T T.4 and T.6. golang.org/x/image/ccitt has neither Group 3's two-dimensional
// rows and fill bits nor TIFF's Modified Huffman, and the rest is a part of those.

var errFaxCode = errors.New("its fax codes are invalid")

// faxDecoder holds a row as the places where its colour changes, starting from white.
type faxDecoder struct {
	bitReader
	width          int
	changes, above []int
}

// decodeFax fills data with rows of bits, in which a white run is zeros.
func (d *decoder) decodeFax(data, stored []byte) error {
	const twoDimensional = 1
	mixed := d.compression == group3 && d.first(tagGroup3Options, 0)&twoDimensional != 0
	f := faxDecoder{bitReader: bitReader{data: stored}, width: d.block.X}
	clear(data)
	for rowBytes := d.rowBytes(); len(data) > 0; data = data[rowBytes:] {
		f.changes, f.above = f.above[:0], f.changes
		decodeRow := f.decodeRuns
		switch d.compression {
		case modifiedHuffman:
			f.position = 8 * divideUp(f.position, 8)
		case group3:
			if f.skipEndOfLine(); mixed && f.read(1) == 0 {
				decodeRow = f.decodeDifferences
			}
		case group4:
			decodeRow = f.decodeDifferences
		}
		if ok := decodeRow(); f.isPastEnd() {
			return io.ErrUnexpectedEOF
		} else if !ok {
			return errFaxCode
		}
		f.paint(data)
	}
	return nil
}

// skipEndOfLine passes eleven or more zeros and a one, if they come next.
func (f *faxDecoder) skipEndOfLine() {
	for found := f.peek(11) != 0; !found && !f.isPastEnd(); {
		found = f.read(1) == 1
	}
}

// decodeRuns reads a one-dimensional row.
func (f *faxDecoder) decodeRuns() (ok bool) {
	for x := 0; x < f.width; {
		if x, ok = f.decodeRun(x); !ok {
			return false
		}
	}
	return true
}

// decodeRun reads a run of the current colour that starts at x, and notes the change at its end.
func (f *faxDecoder) decodeRun(x int) (end int, ok bool) {
	for table := &runTables()[len(f.changes)%2]; ; {
		code := table[f.peek(longestRunCode)]
		f.position += int(code.bits)
		if x += int(code.run); code.bits == 0 || x > f.width {
			return 0, false
		}
		if code.run < terminatingCodes {
			f.changes = append(f.changes, x)
			return x, len(f.changes) <= 2*f.width+2 // Empty runs could go on for the whole file.
		}
	}
}

// decodeDifferences reads a two-dimensional row, whose changes are given by those in the row above. The
// names are the standard's: a0 is the place reached, b1 the next change above it to the other colour, and b2 the one after.
func (f *faxDecoder) decodeDifferences() (ok bool) {
	const horizontal, pass, longest = 2, 3, 5 // the zeros that begin a mode's code
	above := func(i int) int {
		if i < len(f.above) {
			return f.above[i]
		}
		return f.width
	}
	for a0, b := -1, 0; a0 < f.width; {
		for b > 0 && above(b-1) > a0 {
			b--
		}
		for above(b) <= a0 || b%2 != len(f.changes)%2 {
			b++
		}
		zeros := bits.LeadingZeros8(uint8(f.peek(8)))
		f.position += zeros + 1
		switch {
		case zeros > longest:
			return false
		case zeros == pass:
			a0 = above(b + 1)
		case zeros == horizontal:
			for range 2 {
				if a0, ok = f.decodeRun(max(a0, 0)); !ok {
					return false
				}
			}
		default: // Vertical: a1 is up to three pixels from b1, and a last bit says on which side.
			shift := [...]int{1: 1, 4: 2, 5: 3}[zeros]
			if shift > 0 && f.read(1) == 0 {
				shift = -shift
			}
			a1 := above(b) + shift
			if a1 < max(a0, 0) || a1 > f.width || len(f.changes) > 2*f.width+2 {
				return false
			}
			a0, f.changes = a1, append(f.changes, a1)
		}
	}
	return true
}

// paint sets the bits of the black runs.
func (f *faxDecoder) paint(row []byte) {
	for i := 0; i < len(f.changes); i += 2 {
		end := f.width
		if i+1 < len(f.changes) {
			end = f.changes[i+1]
		}
		for x := f.changes[i]; x < end; x++ {
			row[x/8] |= 0x80 >> (x % 8)
		}
	}
}

const (
	longestRunCode   = 13
	terminatingCodes = 64
)

type runCode struct{ run, bits uint16 }

// runTables are for white and for black, by the next bits.
var runTables = sync.OnceValue(func() *[2][1 << longestRunCode]runCode {
	tables := new([2][1 << longestRunCode]runCode)
	for colour, codes := range []string{whiteCodes, blackCodes} {
		for i, code := range strings.Fields(codes + longRunCodes) {
			run, first, spare := i, 0, longestRunCode-len(code)
			if i >= terminatingCodes {
				run = (i + 1 - terminatingCodes) * terminatingCodes
			}
			for _, digit := range code {
				first = 2*first + int(digit-'0')
			}
			for j := range 1 << spare {
				tables[colour][first<<spare+j] = runCode{uint16(run), uint16(len(code))}
			}
		}
	}
	return tables
})

// The codes of T.4's tables 2 and 3: for runs of 0 to 63, and then for each multiple of 64.
const (
	whiteCodes = `
		00110101 000111 0111 1000 1011 1100 1110 1111 10011 10100 00111 01000 001000 000011 110100 110101 101010 101011 0100111
		0001100 0001000 0010111 0000011 0000100 0101000 0101011 0010011 0100100 0011000 00000010 00000011 00011010 00011011
		00010010 00010011 00010100 00010101 00010110 00010111 00101000 00101001 00101010 00101011 00101100 00101101 00000100
		00000101 00001010 00001011 01010010 01010011 01010100 01010101 00100100 00100101 01011000 01011001 01011010 01011011
		01001010 01001011 00110010 00110011 00110100 11011 10010 010111 0110111 00110110 00110111 01100100 01100101 01101000
		01100111 011001100 011001101 011010010 011010011 011010100 011010101 011010110 011010111 011011000 011011001 011011010
		011011011 010011000 010011001 010011010 011000 010011011`
	blackCodes = `
		0000110111 010 11 10 011 0011 0010 00011 000101 000100 0000100 0000101 0000111 00000100 00000111 000011000 0000010111
		0000011000 0000001000 00001100111 00001101000 00001101100 00000110111 00000101000 00000010111 00000011000 000011001010
		000011001011 000011001100 000011001101 000001101000 000001101001 000001101010 000001101011 000011010010 000011010011
		000011010100 000011010101 000011010110 000011010111 000001101100 000001101101 000011011010 000011011011 000001010100
		000001010101 000001010110 000001010111 000001100100 000001100101 000001010010 000001010011 000000100100 000000110111
		000000111000 000000100111 000000101000 000001011000 000001011001 000000101011 000000101100 000001011010 000001100110
		000001100111 0000001111 000011001000 000011001001 000001011011 000000110011 000000110100 000000110101 0000001101100
		0000001101101 0000001001010 0000001001011 0000001001100 0000001001101 0000001110010 0000001110011 0000001110100
		0000001110101 0000001110110 0000001110111 0000001010010 0000001010011 0000001010100 0000001010101 0000001011010
		0000001011011 0000001100100 0000001100101`
	longRunCodes = `
		00000001000 00000001100 00000001101 000000010010 000000010011 000000010100 000000010101 000000010110 000000010111
		000000011100 000000011101 000000011110 000000011111`
)

// The segments that scans refer to (T.81, B.2.4): quantisation, entropy coding and the restart interval.

package jpeg

import (
	"encoding/binary"
	"slices"
)

const (
	tablesOfAKind = 4
	dcClass       = 0
	acClass       = 1
)

type tables struct {
	steps        [tablesOfAKind][64]int16 // in zigzag order
	hasSteps     [tablesOfAKind]bool
	codes        [2][tablesOfAKind][]byte        // by class: the number of codes of each length, then their symbols
	huffman      [2][tablesOfAKind]*huffmanTable // as last built, for this file or another
	conditioning [2][tablesOfAKind]uint8
	interval     int // MCUs between restart markers, or 0
}

// reset gives the defaults. Frames from USB cameras rely on the Huffman tables among them.
func (t *tables) reset() {
	t.hasSteps, t.interval = [tablesOfAKind]bool{}, 0
	t.codes = typicalCodes
	t.conditioning = [2][tablesOfAKind]uint8{dcClass: {0x10, 0x10, 0x10, 0x10}, acClass: {5, 5, 5, 5}}
}

// read passes over a segment that is no table.
func (t *tables) read(marker byte, payload []byte) error {
	switch {
	case marker == restartInterval && len(payload) == 2:
		t.interval = int(binary.BigEndian.Uint16(payload))
	case marker == restartInterval:
		return malformed("restart interval")
	case marker == quantisationTables:
		return eachTable(payload, "quantisation table", t.readSteps)
	case marker == huffmanTables:
		return eachTable(payload, "Huffman table", t.readCodes)
	case marker == arithmeticConditioning:
		return eachTable(payload, "conditioning table", func(class, slot uint8, data []byte) int {
			t.conditioning[class][slot] = data[0]
			return 1
		})
	}
	return nil
}

// eachTable calls read with data that is not empty. It returns the table's length, or 0 if there is too little.
func eachTable(payload []byte, name string, read func(class, slot uint8, data []byte) int) error {
	for len(payload) > 0 {
		class, slot, length := payload[0]>>4, payload[0]&15, 0
		if class <= 1 && slot < tablesOfAKind && len(payload) > 1 {
			length = read(class, slot, payload[1:])
		}
		if length == 0 {
			return malformed(name)
		}
		payload = payload[1+length:]
	}
	return nil
}

func (t *tables) readSteps(wide, slot uint8, data []byte) int {
	if len(data) < 64<<wide {
		return 0
	}
	for k := range 64 {
		if t.steps[slot][k] = int16(data[k]); wide == 1 {
			t.steps[slot][k] = int16(binary.BigEndian.Uint16(data[2*k:]))
		}
	}
	t.hasSteps[slot] = true
	return 64 << wide
}

func (t *tables) readCodes(class, slot uint8, data []byte) int {
	length := longestCode
	for _, count := range data[:min(longestCode, len(data))] {
		length += int(count)
	}
	if length > len(data) || length > longestCode+256 {
		return 0
	}
	t.codes[class][slot] = data[:length]
	return length
}

// huffmanTable gives a table that is ready for decoding.
func (t *tables) huffmanTable(class, slot uint8, progressive bool) (*huffmanTable, error) {
	if t.huffman[class][slot] == nil {
		t.huffman[class][slot] = new(huffmanTable)
	}
	table := t.huffman[class][slot]
	return table, table.build(t.codes[class][slot], class, progressive)
}

// typicalCodes are the tables of T.81, K.3, for luma and for chroma.
var typicalCodes = [2][tablesOfAKind][]byte{
	dcClass: {
		{0, 1, 5, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
		{0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11},
	},
	acClass: {
		withOtherSymbols([]byte{
			0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125,
			0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31, 0x41, 0x06, 0x13, 0x51, 0x61, 0x07,
			0x22, 0x71, 0x14, 0x32, 0x81, 0x91, 0xa1, 0x08, 0x23, 0x42, 0xb1, 0xc1, 0x15, 0x52, 0xd1, 0xf0,
			0x24, 0x33, 0x62, 0x72, 0x82,
		}),
		withOtherSymbols([]byte{
			0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119,
			0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12, 0x41, 0x51, 0x07, 0x61, 0x71,
			0x13, 0x22, 0x32, 0x81, 0x08, 0x14, 0x42, 0x91, 0xa1, 0xb1, 0xc1, 0x09, 0x23, 0x33, 0x52, 0xf0,
			0x15, 0x62, 0x72, 0xd1, 0x0a, 0x16, 0x24, 0x34, 0xe1, 0x25, 0xf1,
		}),
	},
}

// withOtherSymbols completes an AC table whose longest codes go to all remaining symbols in order.
func withOtherSymbols(codes []byte) []byte {
	for symbol := range byte(0xff) {
		if size := symbol & 15; size >= 1 && size <= 10 && !slices.Contains(codes[longestCode:], symbol) {
			codes = append(codes, symbol)
		}
	}
	return codes
}

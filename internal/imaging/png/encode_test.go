package png

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

// kinds are all the colour types and depths.
var kinds = func() (all []Header) {
	for colour, kind := range colourTypes {
		for depth := 1; depth <= 16; depth *= 2 {
			if kind.depths&depth != 0 {
				all = append(all, Header{colour: colourType(colour), depth: depth})
			}
		}
	}
	return all
}()

// parts is a file that a test may change before it is put together. Go's encoder makes few kinds of file.
type parts struct {
	Header
	palette, transparency []byte
	filtered              []byte
	level, chunkBytes     int
}

// randomParts has random residuals, which make random pixels under any filter. Where they are mostly
// zero, the transparent colour comes up too.
func randomParts(random *rand.Rand, h Header) parts {
	p := parts{Header: h, level: random.IntN(12) - 2, chunkBytes: 1 + random.IntN(1<<random.IntN(14))}
	sparseness := 1 + 20*random.IntN(2)
	noise := func(n int) []byte {
		values := make([]byte, n)
		for i := range values {
			if random.IntN(sparseness) == 0 {
				values[i] = byte(random.Uint32())
			}
		}
		return values
	}
	for _, pass := range h.passes() {
		for y := pass.top; y < h.Height && pass.left < h.Width; y += pass.stepY {
			p.filtered = append(p.filtered, byte(random.IntN(5)))
			p.filtered = append(p.filtered, noise(h.rowBytes(ceilDiv(h.Width-pass.left, pass.stepX)))...)
		}
	}
	switch transparent := random.IntN(2) == 0; {
	case h.colour == indexed:
		colours := 1 + random.IntN(1<<h.depth)
		if p.palette = noise(3 * colours); transparent {
			p.transparency = noise(1 + random.IntN(colours))
		}
	case transparent && (h.colour == grey || h.colour == rgb):
		for range colourTypes[h.colour].samples {
			p.transparency = binary.BigEndian.AppendUint16(p.transparency, binary.BigEndian.Uint16(noise(2))>>(16-h.depth))
		}
	}
	return p
}

func randomFile(seed uint64) parts {
	random := rand.New(rand.NewPCG(seed, 1))
	h := kinds[seed%uint64(len(kinds))]
	h.Width, h.Height, h.interlaced = 1+random.IntN(1<<random.IntN(8)), 1+random.IntN(1<<random.IntN(7)), random.IntN(2) == 0
	return randomParts(random, h)
}

func encodeChunk(name string, data []byte) []byte {
	c := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), name...), data...)
	return binary.BigEndian.AppendUint32(c, crc32.ChecksumIEEE(c[4:]))
}

// start is the file up to its pixels.
func (p parts) start() []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(p.Width)), uint32(p.Height))
	if header = append(header, byte(p.depth), byte(p.colour), 0, 0, 0); p.interlaced {
		header[12] = 1
	}
	file := append([]byte(Signature), encodeChunk("IHDR", header)...)
	if p.palette != nil {
		file = append(file, encodeChunk("PLTE", p.palette)...)
	}
	if p.transparency != nil {
		file = append(file, encodeChunk("tRNS", p.transparency)...)
	}
	return file
}

func (p parts) compressed() []byte {
	var stream bytes.Buffer
	w, _ := zlib.NewWriterLevel(&stream, p.level)
	_, _ = w.Write(p.filtered)
	_ = w.Close()
	return stream.Bytes()
}

var end = encodeChunk("IEND", nil)

// fileWith is the file with this zlib stream for its pixels.
func (p parts) fileWith(stream []byte) []byte {
	file := p.start()
	for data := range slices.Chunk(stream, p.chunkBytes) {
		file = append(file, encodeChunk("IDAT", data)...)
	}
	return append(file, end...)
}

func (p parts) file() []byte { return p.fileWith(p.compressed()) }

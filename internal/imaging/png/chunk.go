package png

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// chunk is a named part of a file. Where the file ends, it has what there is.
type chunk struct {
	name, data []byte
	summed     []byte // the name and the data
	checksum   []byte
}

// cutChunk takes the first chunk off the rest of a file. The chunk has no name if nothing is left.
func cutChunk(file []byte) (c chunk, rest []byte) {
	if len(file) < 8 {
		return c, nil
	}
	end := 8 + int(min(uint64(binary.BigEndian.Uint32(file)), uint64(len(file)-8)))
	next := min(end+4, len(file))
	return chunk{name: file[4:8], data: file[8:end], summed: file[4:end], checksum: file[end:next]}, file[next:]
}

func (c *chunk) is(name string) bool { return string(c.name) == name }

func (c *chunk) whole() bool { return len(c.checksum) == 4 }

func (c *chunk) damaged() bool {
	return c.whole() && crc32.ChecksumIEEE(c.summed) != binary.BigEndian.Uint32(c.checksum)
}

// readUpToPixels gives the palette and the transparency, either of which may be nil, and the file from its
// first chunk of pixels on. Other chunks do not change the pixels, so not even their checksums are read.
func readUpToPixels(file []byte) (palette, transparency, pixels []byte, err error) {
	for {
		c, rest := cutChunk(file)
		switch {
		case c.is("IDAT"):
			return palette, transparency, file, nil
		case c.is("IEND") || !c.whole():
			return nil, nil, nil, ErrCutOff
		case c.is("PLTE") && !c.damaged():
			palette = c.data
		case c.is("tRNS") && !c.damaged():
			transparency = c.data
		}
		file = rest
	}
}

var errChecksum = errors.New("its pixels have a wrong checksum")

// pixelChunks reads the data of IDAT chunks as one stream.
type pixelChunks struct{ data, rest []byte }

func (p *pixelChunks) Read(dst []byte) (int, error) {
	for len(p.data) == 0 {
		c, rest := cutChunk(p.rest)
		switch {
		case !c.is("IDAT"):
			return 0, io.EOF
		case c.damaged():
			return 0, errChecksum
		}
		p.data, p.rest = c.data, rest
	}
	n := copy(dst, p.data)
	p.data = p.data[n:]
	return n, nil
}

// EXIF gives a file's EXIF data, which may come before or after its pixels, or nil.
func EXIF(file []byte) []byte {
	for rest := file[min(len(Signature), len(file)):]; len(rest) > 0; {
		var c chunk
		if c, rest = cutChunk(rest); c.is("eXIf") {
			return c.data
		} else if c.is("IEND") {
			break
		}
	}
	return nil
}

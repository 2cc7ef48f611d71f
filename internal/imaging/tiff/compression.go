package tiff

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/tiff/lzw"
)

// The compressions that are read.
const (
	uncompressed    = 1
	modifiedHuffman = 2
	group3          = 3
	group4          = 4
	lzwCompression  = 5
	jpegCompression = 7
	deflate         = 8
	packBits        = 32773
	oldDeflate      = 32946
	zstandard       = 50000
)

// compressionName names one that is not read.
func compressionName(code int) string {
	return cmp.Or(map[int]string{
		6: "old-style JPEG", 33003: "JPEG 2000", 33005: "JPEG 2000", 34712: "JPEG 2000",
		34887: "LERC", 34925: "LZMA", 50001: "WebP", 50002: "JPEG XL",
	}[code], fmt.Sprint("type ", code))
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// decompress gives at least the first size bytes of a block, or fewer if it is cut off.
func (d *decoder) decompress(stored []byte, size int) ([]byte, error) {
	switch d.compression {
	case uncompressed:
		return stored, nil
	case jpegCompression:
		return d.jpeg(d.withTables(stored), d.block, d.samples/d.planes, d.isConvertedByJPEG())
	}
	d.unpacked = slices.Grow(d.unpacked[:0], max(size, d.blockBytes()))
	data := d.unpacked[:size]
	switch d.compression {
	case packBits:
		return unpackBits(data, stored), nil
	case lzwCompression:
		_, err := io.ReadFull(lzw.NewReader(bytes.NewReader(stored), lzw.MSB, 8), data)
		return data, err
	case deflate, oldDeflate:
		return data, d.inflate(data, stored)
	case zstandard:
		codec, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		return codec.DecodeAll(stored, data[:0])
	}
	return data, d.decodeFax(data, stored)
}

// inflate keeps its reader, whose window is larger than many a strip.
func (d *decoder) inflate(data, stored []byte) (err error) {
	if d.inflater == nil {
		d.inflater, err = zlib.NewReader(bytes.NewReader(stored))
	} else {
		err = d.inflater.(zlib.Resetter).Reset(bytes.NewReader(stored), nil)
	}
	if err == nil {
		_, err = io.ReadFull(d.inflater, data)
	}
	return err
}

// unpackBits fills as much of data as stored covers.
func unpackBits(data, stored []byte) []byte {
	const noOperation = -128
	done := 0
	for len(stored) >= 2 && done < len(data) {
		switch count := int(int8(stored[0])); {
		case count >= 0:
			end := min(count+2, len(stored))
			done += copy(data[done:], stored[1:end])
			stored = stored[end:]
		case count == noOperation:
			stored = stored[1:]
		default:
			for end := min(done+1-count, len(data)); done < end; done++ {
				data[done] = stored[1]
			}
			stored = stored[2:]
		}
	}
	return data[:done]
}

// withTables makes a whole JPEG file of a block and the tables that all blocks share. Both are framed as files.
func (d *decoder) withTables(stored []byte) []byte {
	const marker = 2
	tables := d.field(tagJPEGTables).data
	if len(tables) < 2*marker || len(stored) < marker {
		return stored
	}
	d.stored = append(append(d.stored[:0], bytes.TrimSuffix(tables, []byte("\xff\xd9"))...), stored[marker:]...)
	return d.stored
}

// isConvertedByJPEG reports whether the blocks are YCbCr that the JPEG decoder turns into RGB.
func (p *Page) isConvertedByJPEG() bool {
	return p.compression == jpegCompression && p.photometric == yCbCr && p.planes == 1
}

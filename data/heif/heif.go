// Package heif adds HEIC and AVIF to the formats that this module reads. Import it for that effect:
//
//	import _ "github.com/cnn/cnn/data/heif"
//
// It holds libheif with libde265, which are under the LGPL, and libavif with libaom, as WebAssembly from
// github.com/gen2brain/heic and github.com/gen2brain/avif. Each is compiled when its first file is decoded.
//
// Those modules' own Go packages are not used. Unless built with a tag, they link any program dynamically and load
// the system's libraries as it starts, whose pixels differ. Nor do they bound a decoder's memory.
package heif

import (
	_ "embed" // for the decoders
	"encoding/binary"
	"fmt"
	"image"
	"math"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/imaging/heif"
)

var (
	//go:embed lib/heic.wasm.gz
	heicWasm []byte
	//go:embed lib/avif.wasm.gz
	avifWasm []byte

	heicModule, avifModule = compileOnce(heicWasm), compileOnce(avifWasm)
)

func init() { imaging.StartHEIF = start }

func start(format string, memory int64) heif.Library {
	compiled, decode := heicModule, decodeHEIC
	if format == "avif" {
		compiled, decode = avifModule, decodeAVIF
	}
	heap := newFixedMemory(memory)
	return func(file []byte, size image.Point) (*image.RGBA, error) {
		in, err := instantiate(compiled, heap) // A new one for each tile, since libheif's wrapper never frees its picture.
		if err != nil {
			return nil, err
		}
		defer in.close()
		input, err := in.allocate(len(file))
		if err != nil {
			return nil, err
		}
		copy(input.bytes, file)
		return decode(in, input, size)
	}
}

// decodeHEIC is for a file that asks for RGB. The wrapper is
//
//	decode(file, length, headerOnly, &width, &height, &space, &chroma, &premultiplied, pixels)
func decodeHEIC(in instance, file buffer, size image.Point) (*image.RGBA, error) {
	const results, smallestSide, alignment = 5 * 4, 64, 16
	stride := (4*max(size.X+size.X%2, smallestSide) + alignment - 1) / alignment * alignment // as libheif lays out a plane
	output, err := in.allocate(results + stride*size.Y)
	if err != nil {
		return nil, err
	}
	at := output.address
	if _, err := in.call("decode", file.address, uint64(len(file.bytes)), 0, at, at+4, at+8, at+12, at+16, at+results); err != nil {
		return nil, err
	}
	return &image.RGBA{Pix: output.bytes[results:], Stride: stride, Rect: image.Rectangle{Max: size}}, nil
}

// decodeAVIF gives the first frame. The wrapper is
//
//	decode(file, length, headerOnly, allFrames, &width, &height, &depth, &frames, &seconds, pixels)
func decodeAVIF(in instance, file buffer, size image.Point) (*image.RGBA, error) {
	const width, height, depth, frames, seconds, end = 0, 4, 8, 12, 16, 24
	results, err := in.allocate(end)
	if err != nil {
		return nil, err
	}
	decode := func(headerOnly, pixels uint64) error {
		at := results.address
		_, err := in.call("decode", file.address, uint64(len(file.bytes)), headerOnly, 0, at+width, at+height, at+depth, at+frames, at+seconds, pixels)
		return err
	}
	if err := decode(1, 0); err != nil {
		return nil, err
	}
	result := func(place int) int { return int(binary.LittleEndian.Uint32(results.bytes[place:])) }
	if found := image.Pt(result(width), result(height)); found != size {
		return nil, fmt.Errorf("its frames are %d by %d pixels, and not as its header says", found.X, found.Y)
	}
	samples, sampleBytes := 4*size.X*size.Y, (result(depth)+7)/8
	output, err := in.allocate(samples * sampleBytes)
	if err != nil {
		return nil, err
	}
	const unset = math.MaxUint64 // The wrapper reports success even if it gets no frame, but then writes no duration.
	binary.LittleEndian.PutUint64(results.bytes[seconds:], unset)
	if decode(0, output.address) != nil || binary.LittleEndian.Uint64(results.bytes[seconds:]) == unset {
		return nil, errRefused
	}
	pixels := output.bytes
	if sampleBytes == 2 {
		for i := range samples {
			pixels[i] = uint8((int(binary.LittleEndian.Uint16(pixels[2*i:])) + 128) / 257)
		}
	}
	return &image.RGBA{Pix: pixels[:samples], Stride: 4 * size.X, Rect: image.Rectangle{Max: size}}, nil
}

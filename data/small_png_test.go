package data

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"math/rand/v2"
	"slices"
	"testing"
)

func pngChunk(name string, content []byte) []byte {
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(content))), []byte(name), content)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

// rawPNG wraps filtered rows in a file, with its pixels in two chunks.
func rawPNG(width, height, colourType uint8, rows, extraChunk []byte) []byte {
	var packed bytes.Buffer
	w := must(zlib.NewWriterLevel(&packed, zlib.HuffmanOnly))
	must(w.Write(rows))
	must(0, w.Close())
	return slices.Concat([]byte("\x89PNG\r\n\x1a\n"), pngChunk("IHDR", []byte{0, 0, 0, width, 0, 0, 0, height, 8, colourType, 0, 0, 0}),
		extraChunk, pngChunk("IDAT", packed.Next(5)), pngChunk("IDAT", packed.Bytes()), pngChunk("IEND", nil))
}

// agreesWithPackagePNG reports whether the file was taken, and fails if package png reads it otherwise.
func agreesWithPackagePNG(t *testing.T, file []byte) bool {
	t.Helper()
	return viewSmallPNG(file, func(pic *picture) {
		want, err := decodeInGo(file)
		check(t, err)
		equal(t, "picture", pic.image(), want.image())
	})
}

func TestSmallPNGAgreesWithPackagePNG(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 60 {
		width, height, colour := 1+random.IntN(20), 1+random.IntN(20), random.IntN(2)
		stride := 1 + width*(1+2*colour)
		rows := make([]byte, height*stride)
		for i := range rows {
			if rows[i] = uint8(random.IntN(5)); i%stride != 0 && random.IntN(4) == 0 {
				rows[i] = uint8(random.Int())
			}
		}
		file := func(rows, extraChunk []byte) []byte {
			return rawPNG(uint8(width), uint8(height), uint8(2*colour), rows, extraChunk)
		}
		sound := file(rows, pngChunk("gAMA", []byte{0, 1, 0, 0}))
		flipped := slices.Clone(sound)
		flipped[random.IntN(len(flipped))] ^= 4
		for _, declined := range [][]byte{
			flipped, sound[:random.IntN(len(sound))], file(rows[1:], nil), file(append(rows, 0), nil),
			file(rows, pngChunk("tRNS", make([]byte, 2+4*colour))), file(rows, pngChunk("eXIf", orientationTag(6))),
		} {
			equal(t, "taken", agreesWithPackagePNG(t, declined), false)
		}
		equal(t, "taken", agreesWithPackagePNG(t, sound), true)
	}
}

func TestPNGOrientation(t *testing.T) {
	file := rawPNG(2, 1, 0, []byte{0, 10, 20}, pngChunk("eXIf", orientationTag(8)))
	equal(t, "picture", must(Decode(file)), image.Image(&image.Gray{Pix: []byte{20, 10}, Stride: 1, Rect: image.Rect(0, 0, 1, 2)}))
}

func FuzzSmallPNG(f *testing.F) {
	f.Add(uint8(2), uint8(2), uint8(0), []byte{4, 1, 2, 3, 200, 9})
	f.Add(uint8(1), uint8(1), uint8(2), []byte{1, 1, 2, 3})
	f.Fuzz(func(t *testing.T, width, height, colourType uint8, rows []byte) {
		agreesWithPackagePNG(t, rawPNG(width, height, colourType, rows, nil))
	})
}

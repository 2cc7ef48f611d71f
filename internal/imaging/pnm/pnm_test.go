package pnm

import (
	"bytes"
	"image"
	"strings"
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPNM(t *testing.T) {
	bits := grey([]uint8{0, 255, 0, 255, 255, 0}, 3, 2)
	for file, want := range map[string]image.Image{
		"P1 # a comment\n3 2\n101\n0 0 1":       bits,
		"P4 3# wide\n2# high\n\xa0\x20":         bits,
		"P4\n3 2\n\xa0\x20":                     bits,
		"P2\r\n2 1\r\n15\r\n3 15":               grey([]uint8{51, 255}, 2, 1),
		"P5 3 1 255 \n #":                       grey([]uint8{'\n', ' ', '#'}, 3, 1),
		"P3 1 1 255 1 20 255":                   &image.RGBA{Pix: []uint8{1, 20, 255, 255}, Stride: 4, Rect: image.Rect(0, 0, 1, 1)},
		"P6 1 1 1020\n\x00\x04\x01\x00\x03\xfc": &image.RGBA64{Pix: []uint8{1, 1, 64, 64, 255, 255, 255, 255}, Stride: 8, Rect: image.Rect(0, 0, 1, 1)},
	} {
		expect.Equal(t, file, must(decode(strings.NewReader(file))), want)
	}
}

func FuzzPNM(f *testing.F) {
	for _, file := range []string{"P1 # a\n3 1\n101", "P2 1 1 15 3", "P3 1 1 9 1 2 3", "P4 3 2 \xa0\x20", "P5 1 1 999 ab", "P6 1 1 255 abc"} {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		img, err := decode(bytes.NewReader(file))
		if err != nil {
			return
		}
		header := must(decodeConfig(bytes.NewReader(file)))
		expect.Equal(t, "size", img.Bounds().Size(), image.Pt(header.Width, header.Height))
		if header.Width*header.Height > 8*len(file) {
			t.Errorf("%d bytes gave a picture of %v", len(file), img.Bounds().Size())
		}
	})
}

func grey(pixels []uint8, width, height int) image.Image {
	return &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, height)}
}

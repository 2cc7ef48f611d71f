// Package datatest makes pictures, folders and archives for tests.
package datatest

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"math/rand/v2"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/internal/splitmix"
)

// Scene draws a smooth picture that is unlike any other seed's.
func Scene(seed, width, height int) *image.RGBA {
	random, knots := rand.New(rand.NewPCG(uint64(seed), 7)), image.NewRGBA(image.Rect(0, 0, 6, 6))
	for i := range knots.Pix {
		if knots.Pix[i] = 255; i%4 != 3 {
			knots.Pix[i] = uint8(40 + random.IntN(176))
		}
	}
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.BiLinear.Scale(img, img.Rect, knots, knots.Rect, draw.Src, nil)
	return img
}

// Plain is a picture of one colour.
func Plain(c color.Color, width, height int) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, width, height))
	for i := range width * height {
		img.Set(i%width, i/width, c)
	}
	return img
}

// PNG encodes a picture.
func PNG(img image.Image) []byte {
	var file bytes.Buffer
	err := png.Encode(&file, img)
	return must(file.Bytes(), err)
}

// JPEG encodes a picture at quality 95.
func JPEG(img image.Image) []byte {
	var file bytes.Buffer
	err := jpeg.Encode(&file, img, &jpeg.Options{Quality: 95})
	return must(file.Bytes(), err)
}

// Texture draws a grey picture with a photo's amount of detail, by integer arithmetic alone.
func Texture(seed uint64) *image.Gray {
	const side, cell = 64, 8
	img := image.NewGray(image.Rect(0, 0, side, side))
	knot := func(x, y int) int { return 30 + int(splitmix.Hash(seed, 0, uint64(x), uint64(y))%180) }
	for i := range img.Pix {
		x, y, right, below := i%side/cell, i/side/cell, i%cell, i/side%cell
		across := func(y int) int { return knot(x, y)*(cell-right) + knot(x+1, y)*right }
		img.Pix[i] = uint8((across(y)*(cell-below) + across(y+1)*below) / (cell * cell))
	}
	return img
}

// Ramp16 is a 16-bit picture that rises from low at the left to high at the right.
func Ramp16(low, high int) *image.Gray16 {
	img := image.NewGray16(image.Rect(0, 0, 16, 12))
	for i := range 16 * 12 {
		img.SetGray16(i%16, i/16, color.Gray16{uint16(low + (high-low)*(i%16)/15)})
	}
	return img
}

// Redrawn copies a picture into one of another kind.
func Redrawn(dst draw.Image, img image.Image) image.Image {
	draw.Draw(dst, dst.Bounds(), img, image.Point{}, draw.Src)
	return dst
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

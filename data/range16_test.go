package data

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestADarkPhotoInMemoryIsNotSavedWithSixteenBits(t *testing.T) {
	photo := image.NewYCbCr(image.Rect(0, 0, 8, 8), image.YCbCrSubsampleRatio444)
	for i := range photo.Y {
		photo.Y[i], photo.Cb[i], photo.Cr[i] = uint8(5+i/8), 129, 127
	}
	got := make([]float32, tiny.Len())
	expect.NoError(t, tiny.FromBytes(got, must(must(FromImages([]image.Image{photo}, []string{"night"})).Bytes(0))))
	expect.Within(t, "pixels", got, tensorOf(tiny, photo), 0.01)
}

func TestAModelThatLearntTopBytesKeepsReadingThem(t *testing.T) {
	p, twelveBit := Preprocess{Height: 12, Width: 16, Channels: 1, Mean: []float32{0.02}, Std: []float32{0.05}}, datatest.Ramp16(0, 4080)
	expect.Within(t, "its own kind", tensorOf(p, twelveBit), tensorOf(p, datatest.Redrawn(image.NewGray(twelveBit.Rect), twelveBit)), 0)
	expect.Mentions(t, p.FromImage(make([]float32, p.Len()), datatest.Ramp16(51000, 51800)), "no range")
	p.Std = []float32{0.3}
	expect.Mentions(t, p.FromImage(make([]float32, p.Len()), twelveBit), "no range")
}

func TestTheRangeIsThatOfTheContent(t *testing.T) {
	spoilt := func(area image.Rectangle, value uint16) image.Image {
		img := datatest.Ramp16(51000, 51800)
		draw.Draw(img, area, image.NewUniform(color.Gray16{value}), image.Point{}, draw.Src)
		return img
	}
	many := func(img image.Image) []image.Image { return slices.Repeat([]image.Image{img}, 3000) }
	thermal, usual := many(datatest.Ramp16(51000, 51800)), Range16{50900, 51900}
	for name, c := range map[string]struct {
		common, rare []image.Image
		want         Range16
	}{
		"plain":                {thermal, nil, usual},
		"a hot pixel":          {many(spoilt(image.Rect(4, 4, 5, 5), 64000)), nil, usual},
		"a dead column":        {many(spoilt(image.Rect(4, 0, 5, 12), 0)), nil, usual},
		"a mask":               {many(spoilt(image.Rect(0, 0, 16, 8), 0)), nil, usual},
		"a stray frame":        {append(thermal[:20:20], datatest.Ramp16(5, 65000)), nil, usual},
		"a rare, hotter class": {thermal, []image.Image{spoilt(image.Rect(4, 4, 7, 5), 59000)}, Range16{50000, 60000}},
		"among 8-bit images":   {many(datatest.Scene(1, 8, 8)), thermal[:1], usual},
		"photos of both kinds": {many(datatest.Scene(1, 8, 8)), []image.Image{datatest.Ramp16(10, 20000)}, Range16{White: math.MaxUint16}},
		"the whole scale":      {many(datatest.Ramp16(900, 60000)), nil, Range16{White: math.MaxUint16}},
		"8 bits only":          {many(datatest.Scene(1, 8, 8)), nil, Range16{}},
	} {
		classes := append(slices.Repeat([]string{"common"}, len(c.common)), slices.Repeat([]string{"rare"}, len(c.rare))...)
		expect.Equal(t, name, must(FromImages(slices.Concat(c.common, c.rare), classes)).Profile().Range16, c.want)
	}
}

func TestPicturesThatShareTheirTopByteAreNotCopies(t *testing.T) {
	set := must(FromImages([]image.Image{datatest.Ramp16(51200, 51300), datatest.Ramp16(51300, 51200), datatest.Ramp16(0, 65000)}, []string{"a", "b", "c"}))
	p := tiny
	p.Range16 = Range16{White: math.MaxUint16}
	hashes := prepare(t, set, p).Hashes()
	if hashes[0] == hashes[1] {
		t.Error("two pictures have one hash")
	}
	// Stored models hold the hash of an ordinary picture's top bytes, as RGBA.
	topBytes := must(FromImages([]image.Image{datatest.Redrawn(image.NewRGBA(image.Rect(0, 0, 16, 12)), datatest.Ramp16(0, 65000))}, []string{"c"}))
	expect.Equal(t, "hash", hashes[2], prepare(t, topBytes, tiny).Hashes()[0])
}

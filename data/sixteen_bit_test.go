package data

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"slices"
	"testing"

	"golang.org/x/image/tiff"
)

// ramp is a 16-bit picture that rises from low at the left to high at the right.
func ramp(low, high int) *image.Gray16 {
	img := image.NewGray16(image.Rect(0, 0, 16, 12))
	for i := range 16 * 12 {
		img.SetGray16(i%16, i/16, color.Gray16{uint16(low + (high-low)*(i%16)/15)})
	}
	return img
}

func redrawn(dst draw.Image, img image.Image) image.Image {
	draw.Draw(dst, dst.Bounds(), img, image.Point{}, draw.Src)
	return dst
}

// sixteenBitFiles holds a grey picture in every 16-bit form.
func sixteenBitFiles(grey *image.Gray16) files {
	colour := redrawn(image.NewRGBA64(grey.Rect), grey)
	var greyTIFF, colourTIFF bytes.Buffer
	must(0, tiff.Encode(&greyTIFF, grey, nil))
	must(0, tiff.Encode(&colourTIFF, redrawn(image.NewNRGBA64(grey.Rect), grey), nil))
	ppm := []byte("P6 16 12 65535\n")
	for value := range slices.Chunk(grey.Pix, 2) {
		ppm = append(ppm, slices.Repeat(value, 3)...)
	}
	return files{
		"grey.png": pngOf(grey), "colour.png": pngOf(colour), "grey.tif": greyTIFF.Bytes(), "colour.tif": colourTIFF.Bytes(),
		"grey.pgm": append([]byte("P5 16 12 65535\n"), grey.Pix...), "colour.ppm": ppm,
	}
}

func TestEverySixteenBitFormIsReadInTheRange(t *testing.T) {
	p := Preprocess{Height: 12, Width: 16, Channels: 3, Range: 255, Range16: Range16{51200, 51455}}
	img := ramp(51200, 51455)
	want := tensorOf(p, redrawn(image.NewGray(img.Rect), ramp(0, 65535)))
	within(t, "in memory", tensorOf(p, img), want, 0)
	for name, file := range sixteenBitFiles(img) {
		got := make([]float32, p.Len())
		check(t, p.FromBytes(got, file))
		within(t, name, got, want, 0)
		within(t, name+", decoded first", tensorOf(p, must(Decode(file))), want, 0)
		mentions(t, tiny.FromBytes(got, file), "51200 to 51455", "no range")
	}
	mentions(t, p.FromImage(want, ramp(100, 4000)), "100 to 4000", "51200 to 51455")

	faint := redrawn(image.NewNRGBA64(img.Rect), img).(*image.NRGBA64)
	faint.SetNRGBA64(0, 0, color.NRGBA64{51200, 51200, 51455, 0x8000})
	faint.SetNRGBA64(1, 0, color.NRGBA64{})
	within(t, "over white", tensorOf(p, faint)[:6], []float32{127, 127, 255, 255, 255, 255}, 1)
}

func TestSixteenBitPicturesAreTurnedAsOthersAre(t *testing.T) {
	img := redrawn(image.NewRGBA64(image.Rect(0, 0, 7, 4)), scene(1, 7, 4))
	for code, turn := range exifOrientations {
		wide, narrow := must(pictureIn(img, fullSize)), newPicture(img)
		wide.orientation, narrow.orientation = turn, turn
		equal(t, fmt.Sprint("orientation ", code), Pixels(wide.image()), Pixels(narrow.image()))
	}
}

func TestADarkPhotoInMemoryIsNotSavedWithSixteenBits(t *testing.T) {
	photo := image.NewYCbCr(image.Rect(0, 0, 8, 8), image.YCbCrSubsampleRatio444)
	for i := range photo.Y {
		photo.Y[i], photo.Cb[i], photo.Cr[i] = uint8(5+i/8), 129, 127
	}
	got := make([]float32, tiny.Len())
	check(t, tiny.FromBytes(got, must(must(FromImages([]image.Image{photo}, []string{"night"})).Bytes(0))))
	within(t, "pixels", got, tensorOf(tiny, photo), 0.01)
}

func TestWithNoRangeOrdinaryPicturesKeepTheirTopByte(t *testing.T) {
	p := Preprocess{Height: 12, Width: 16, Channels: 1, Range: 255}
	for name, img := range map[string]*image.Gray16{
		"full": ramp(0, 65535), "dark": ramp(10, 7000), "very dark, from 8 bits": ramp(0, 15*257), "blank": ramp(300, 300),
	} {
		within(t, name, tensorOf(p, img), tensorOf(p, redrawn(image.NewGray(img.Rect), img)), 0)
	}
	hot := ramp(0, 4080)
	hot.SetGray16(5, 5, color.Gray16{60000})
	mentions(t, p.FromImage(make([]float32, p.Len()), hot), "to 4080")
}

func TestAModelThatLearntTopBytesKeepsReadingThem(t *testing.T) {
	p, twelveBit := Preprocess{Height: 12, Width: 16, Channels: 1, Mean: []float32{0.02}, Std: []float32{0.05}}, ramp(0, 4080)
	within(t, "its own kind", tensorOf(p, twelveBit), tensorOf(p, redrawn(image.NewGray(twelveBit.Rect), twelveBit)), 0)
	mentions(t, p.FromImage(make([]float32, p.Len()), ramp(51000, 51800)), "no range")
	p.Std = []float32{0.3}
	mentions(t, p.FromImage(make([]float32, p.Len()), twelveBit), "no range")
}

func TestTheRangeIsThatOfTheContent(t *testing.T) {
	spoilt := func(area image.Rectangle, value uint16) image.Image {
		img := ramp(51000, 51800)
		draw.Draw(img, area, image.NewUniform(color.Gray16{value}), image.Point{}, draw.Src)
		return img
	}
	many := func(img image.Image) []image.Image { return slices.Repeat([]image.Image{img}, 3000) }
	thermal, usual := many(ramp(51000, 51800)), Range16{50900, 51900}
	for name, c := range map[string]struct {
		common, rare []image.Image
		want         Range16
	}{
		"plain":                {thermal, nil, usual},
		"a hot pixel":          {many(spoilt(image.Rect(4, 4, 5, 5), 64000)), nil, usual},
		"a dead column":        {many(spoilt(image.Rect(4, 0, 5, 12), 0)), nil, usual},
		"a mask":               {many(spoilt(image.Rect(0, 0, 16, 8), 0)), nil, usual},
		"a stray frame":        {append(thermal[:20:20], ramp(5, 65000)), nil, usual},
		"a rare, hotter class": {thermal, []image.Image{spoilt(image.Rect(4, 4, 7, 5), 59000)}, Range16{50000, 60000}},
		"among 8-bit images":   {many(scene(1, 8, 8)), thermal[:1], usual},
		"photos of both kinds": {many(scene(1, 8, 8)), []image.Image{ramp(10, 20000)}, wholeScale},
		"the whole scale":      {many(ramp(900, 60000)), nil, wholeScale},
		"8 bits only":          {many(scene(1, 8, 8)), nil, Range16{}},
	} {
		classes := append(slices.Repeat([]string{"common"}, len(c.common)), slices.Repeat([]string{"rare"}, len(c.rare))...)
		equal(t, name, must(FromImages(slices.Concat(c.common, c.rare), classes)).Profile().Range16, c.want)
	}
}

func TestPicturesThatShareTheirTopByteAreNotCopies(t *testing.T) {
	set := must(FromImages([]image.Image{ramp(51200, 51300), ramp(51300, 51200), ramp(0, 65000)}, []string{"a", "b", "c"}))
	p := tiny
	p.Range16 = wholeScale
	hashes := prepare(t, set, p).Hashes()
	if hashes[0] == hashes[1] {
		t.Error("two pictures have one hash")
	}
	// Stored models hold the hash of an ordinary picture's top bytes, as RGBA.
	topBytes := must(FromImages([]image.Image{redrawn(image.NewRGBA(image.Rect(0, 0, 16, 12)), ramp(0, 65000))}, []string{"c"}))
	equal(t, "hash", hashes[2], prepare(t, topBytes, tiny).Hashes()[0])
}

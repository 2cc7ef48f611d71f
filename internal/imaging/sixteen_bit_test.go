package imaging

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"slices"
	"testing"

	"golang.org/x/image/tiff"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// sixteenBitFiles holds a grey picture in every 16-bit form.
func sixteenBitFiles(grey *image.Gray16) datatest.Files {
	colour := datatest.Redrawn(image.NewRGBA64(grey.Rect), grey)
	var greyTIFF, colourTIFF bytes.Buffer
	must(0, tiff.Encode(&greyTIFF, grey, nil))
	must(0, tiff.Encode(&colourTIFF, datatest.Redrawn(image.NewNRGBA64(grey.Rect), grey), nil))
	ppm := []byte("P6 16 12 65535\n")
	for value := range slices.Chunk(grey.Pix, 2) {
		ppm = append(ppm, slices.Repeat(value, 3)...)
	}
	return datatest.Files{
		"grey.png": datatest.PNG(grey), "colour.png": datatest.PNG(colour), "grey.tif": greyTIFF.Bytes(), "colour.tif": colourTIFF.Bytes(),
		"grey.pgm": append([]byte("P5 16 12 65535\n"), grey.Pix...), "colour.ppm": ppm,
	}
}

func TestEverySixteenBitFormIsReadInTheRange(t *testing.T) {
	p := Target{Height: 12, Width: 16, Channels: 3, Range16: Range16{51200, 51455}}
	img := datatest.Ramp16(51200, 51455)
	want := fitted(p, datatest.Redrawn(image.NewGray(img.Rect), datatest.Ramp16(0, 65535)))
	expect.Within(t, "in memory", fitted(p, img), want, 0)
	for name, file := range sixteenBitFiles(img) {
		expect.Within(t, name, must(fitFile(p, file)), want, 0)
		expect.Within(t, name+", decoded first", fitted(p, must(decodeImage(file))), want, 0)
		expect.Mentions(t, errorOf(fitFile(tiny, file)), "51200 to 51455", "no range")
	}
	expect.Mentions(t, errorOf(fitImage(p, datatest.Ramp16(100, 4000))), "100 to 4000", "51200 to 51455")

	faint := datatest.Redrawn(image.NewNRGBA64(img.Rect), img).(*image.NRGBA64)
	faint.SetNRGBA64(0, 0, color.NRGBA64{51200, 51200, 51455, 0x8000})
	faint.SetNRGBA64(1, 0, color.NRGBA64{})
	expect.Within(t, "over white", fitted(p, faint)[:6], []uint8{127, 127, 255, 255, 255, 255}, 1)
}

func TestSixteenBitPicturesAreTurnedAsOthersAre(t *testing.T) {
	img := datatest.Redrawn(image.NewRGBA64(image.Rect(0, 0, 7, 4)), datatest.Scene(1, 7, 4))
	for code, turn := range exifOrientations {
		wide, narrow := must(pictureFor(img, FullSize)), newPicture(img)
		wide.orientation, narrow.orientation = turn, turn
		expect.Equal(t, fmt.Sprint("orientation ", code), Pixels(wide.Image()), Pixels(narrow.Image()))
	}
}

func TestWithNoRangeOrdinaryPicturesKeepTheirTopByte(t *testing.T) {
	p := Target{Height: 12, Width: 16, Channels: 1}
	for name, img := range map[string]*image.Gray16{
		"full": datatest.Ramp16(0, 65535), "dark": datatest.Ramp16(10, 7000), "very dark, from 8 bits": datatest.Ramp16(0, 15*257), "blank": datatest.Ramp16(300, 300),
	} {
		expect.Within(t, name, fitted(p, img), fitted(p, datatest.Redrawn(image.NewGray(img.Rect), img)), 0)
	}
	hot := datatest.Ramp16(0, 4080)
	hot.SetGray16(5, 5, color.Gray16{60000})
	expect.Mentions(t, errorOf(fitImage(p, hot)), "to 4080")
}

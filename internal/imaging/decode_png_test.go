package imaging

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

// pngKinds gives a picture in each kind that Go's encoder writes.
func pngKinds(width, height int) map[string]image.Image {
	img := datatest.Scene(1, width, height)
	translucent := datatest.Redrawn(image.NewNRGBA(img.Rect), img).(*image.NRGBA)
	for i := 3; i < len(translucent.Pix); i += 4 {
		translucent.Pix[i] = uint8(i / 4)
	}
	return map[string]image.Image{
		"RGB": img, "grey": datatest.Redrawn(image.NewGray(img.Rect), img), "translucent": translucent,
		"palette":            datatest.Redrawn(image.NewPaletted(img.Rect, color.Palette{color.Black, color.NRGBA{200, 150, 90, 200}, color.White}), img),
		"16-bit grey":        datatest.Redrawn(image.NewGray16(img.Rect), img),
		"16-bit RGB":         datatest.Redrawn(image.NewRGBA64(img.Rect), img),
		"16-bit translucent": datatest.Redrawn(image.NewNRGBA64(img.Rect), translucent),
	}
}

func TestAPNGGivesThePixelsOfItsPicture(t *testing.T) {
	for name, img := range pngKinds(45, 31) {
		for _, target := range []Target{tiny, {Height: 31, Width: 45, Channels: 1}, {Height: 20, Width: 20, Channels: 3, Range16: Range16{9000, 60000}}} {
			expect.Equal(t, fmt.Sprint(name, target), must(fitFile(target, datatest.PNG(img))), fitted(target, img))
		}
	}
}

func TestPNGsWithDamagedMetadataAreRead(t *testing.T) {
	for name, chunk := range map[string]string{"late-text-checksum.png": "tEXt", "profile-checksum.png": "iCCP"} {
		file := must(os.ReadFile("testdata/png/" + name))
		start := bytes.Index(file, []byte(chunk)) - 4
		without := slices.Concat(file[:start], file[start+12+int(binary.BigEndian.Uint32(file[start:])):])
		expect.Equal(t, name, must(fitFile(tiny, file)), fitted(tiny, must(png.Decode(bytes.NewReader(without)))))
	}
}

func TestAPNGIsTurnedByItsEXIF(t *testing.T) {
	const headerEnd = 33
	file, exif := datatest.PNG(datatest.Scene(1, 20, 10)), append([]byte("eXIf"), orientationTag(6)...)
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(exif)-4)), exif...)
	chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(exif))
	turned := must(decodeImage(slices.Insert(slices.Clone(file), headerEnd, chunk...)))
	expect.Equal(t, "size", turned.Bounds(), image.Rect(0, 0, 10, 20))
	expect.Equal(t, "the top right corner", turned.At(9, 0), must(decodeImage(file)).At(0, 0))
}

func TestASmallPNGCostsNoAllocation(t *testing.T) {
	for name, img := range pngKinds(28, 28) {
		for _, target := range []Target{tiny, {Height: 28, Width: 28, Channels: 1}} {
			file, pixels, resizer := datatest.PNG(img), make([]uint8, target.Len()), new(Resizer)
			fit := func() { expect.NoError(t, View(file, target, func(pic *Picture) { resizer.Fit(pixels, pic, target) })) }
			least := testing.AllocsPerRun(1, fit)
			for range 20 { // Under the race detector a pool drops things at random.
				least = min(least, testing.AllocsPerRun(1, fit))
			}
			expect.Equal(t, "allocations for "+name, least, 0)
		}
	}
}

// hardEdges has noisy blocks of black and white, which show any difference between filters.
func hardEdges(width, height int) *image.Gray {
	img, random := image.NewGray(image.Rect(0, 0, width, height)), rand.New(rand.NewPCG(1, 1))
	for i := range img.Pix {
		img.Pix[i] = uint8((i%width/67+i/width/53)%2*224 + random.IntN(32))
	}
	return img
}

func TestALargeSixteenBitPNGKeepsItsRange(t *testing.T) {
	edges := hardEdges(1100, 1000)
	img := image.NewGray16(edges.Rect)
	for i, level := range edges.Pix {
		value := 1000 + 4*uint16(level)
		if i%1009 == 0 {
			value = 65535 // A hot pixel must be clipped before it is averaged.
		}
		binary.BigEndian.PutUint16(img.Pix[2*i:], value)
	}
	file, target := must(EncodePNG(img)), Target{Height: 28, Width: 28, Channels: 1}
	expect.Mentions(t, errorOf(fitFile(target, file)), "no range for such pictures")
	target.Range16 = Range16{30000, 31000}
	expect.Mentions(t, errorOf(fitFile(target, file)), "far from the model's range")
	target.Range16 = Range16{1000, 2023}
	expect.Within(t, "pixels", must(fitFile(target, file)), fitted(target, img), 1)
}

func TestALargePNGIsShrunkAsItIsDecoded(t *testing.T) {
	img := hardEdges(2003, 1501)
	file := must(EncodePNG(img))
	for _, target := range []Target{
		{Height: 28, Width: 28, Channels: 1}, {Height: 100, Width: 133, Channels: 1},
		{Height: 128, Width: 128, Channels: 1, Fit: Crop, CropFraction: 0.875, Filter: Bicubic},
	} {
		expect.NoError(t, View(file, target, func(pic *Picture) {
			if kept := len(pic.planes[0].pix); kept > len(img.Pix)/3 {
				t.Errorf("%d pixels are kept for %v", kept, target)
			}
		}))
		mean, largest := expect.Differences(must(fitFile(target, file)), fitted(target, img))
		if mean > 0.5 || largest > 3 {
			t.Errorf("%v: differs from the full-size resize by %.2f levels on average, and %v at most", target, mean, largest)
		}
	}
}

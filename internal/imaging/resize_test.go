package imaging

import (
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestResizeAgreesWithXImage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		side := func() int { return 1 + random.IntN(70) }
		source := datatest.Scene(trial, side(), side())
		for i := range source.Pix {
			if i%4 != 3 {
				source.Pix[i] += uint8(random.IntN(20))
			}
		}
		for filter, kernel := range map[Filter]*draw.Kernel{Bilinear: draw.BiLinear, Bicubic: draw.CatmullRom} {
			p := Target{Height: side(), Width: side(), Channels: 3, Filter: filter}
			want := image.NewRGBA(image.Rect(0, 0, p.Width, p.Height))
			kernel.Scale(want, want.Rect, source, source.Rect, draw.Src, nil)
			expect.Within(t, fmt.Sprint(source.Rect, p), ToImage(fitted(p, source), p.Width, p.Height, 3).(*image.RGBA).Pix, want.Pix, 2)
		}
	}
}

func TestResizeAgreesWithPillow(t *testing.T) {
	python := expect.Env(t, "CNN_PYTHON")
	paths := must(filepath.Glob(filepath.Join(expect.Env(t, "CNN_DATASETS"), "101_ObjectCategories/[a-c]*/image_0001.jpg")))
	settings := []Target{
		{Height: 224, Width: 224, Channels: 3, Fit: Crop, CropFraction: 0.95, Filter: Bicubic},
		{Height: 224, Width: 224, Channels: 3, Fit: Crop, CropFraction: 0.875, Filter: Bilinear},
		{Height: 64, Width: 48, Channels: 3, Fit: Squash, Filter: Bilinear},
		{Height: 50, Width: 50, Channels: 1, Fit: Squash, Filter: Bicubic},
	}
	arguments := append([]string{"testdata/pillow_resize.py", string(must(json.Marshal(settings)))}, paths...)
	want := must(exec.CommandContext(t.Context(), python, arguments...).Output())
	// At 224 only the decoders differ. The small sizes are resized before their colours are converted.
	tolerances, worst := []float64{0.25, 0.25, 1, 1}, make([]float64, len(settings))
	for _, path := range paths {
		for i, p := range settings {
			got := must(fitFile(p, must(os.ReadFile(path))))
			mean, _ := expect.Differences(got, want[:len(got)])
			if want, worst[i] = want[len(got):], max(worst[i], mean); mean > tolerances[i] {
				t.Errorf("%s %v: differs by %.2f levels on average", path, p, mean)
			}
		}
	}
	expect.Equal(t, "bytes left of Pillow's", len(want), 0)
	t.Logf("%d files; the worst differs by %.2f levels on average", len(paths), worst)
}

func TestEveryChromaSubsampling(t *testing.T) {
	source := datatest.Scene(4, 201, 151)
	for ratio := range chromaShrinks {
		img := image.NewYCbCr(source.Rect, ratio)
		shrink := chromaShrinks[ratio]
		for i := range img.Y {
			x, y := i%201, i/201
			level, blue, red := color.RGBToYCbCr(source.Pix[4*i], source.Pix[4*i+1], source.Pix[4*i+2])
			if img.Y[i] = level; x%shrink.X <= shrink.X/2 {
				img.Cb[img.COffset(x, y)], img.Cr[img.COffset(x, y)] = blue, red
			}
		}
		for _, side := range []int{20, 120} { // with the shortcut, and without
			p := Target{Height: side, Width: side, Channels: 3}
			if mean, _ := expect.Differences(fitted(p, img), fitted(p, source)); mean > 1.5 {
				t.Errorf("%v at %d: differs by %.2f levels on average", ratio, side, mean)
			}
		}
	}
}

func TestACropReadsOnlyWhatItConverted(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 300 {
		side := func() int { return 1 + random.IntN(60) }
		pic := newPicture(must(jpeg.Decode(peekable(datatest.JPEG(datatest.Scene(trial, side(), side()))))))
		pic.orientation = exifOrientations[uint16(1+trial%8)]
		p := Target{Height: side(), Width: side(), Channels: 3, Fit: Crop, CropFraction: 0.3 + 0.7*random.Float64(), Filter: Bicubic}
		// The two differ in what an earlier picture left in their memory.
		white := func() []uint8 { return slices.Repeat([]uint8{255}, 3*60*60) }
		fresh, used := new(Resizer), &Resizer{converted: white(), strip: white()}
		want, got := make([]uint8, p.Len()), make([]uint8, p.Len())
		fresh.Fit(want, &pic, p)
		used.Fit(got, &pic, p)
		expect.Within(t, fmt.Sprint(pic.width, pic.height, p), got, want, 0)
	}
}

func TestOddShapesKeepTheirColour(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {400, 20}, {20, 400}, {1, 3000}} {
		img := datatest.Plain(color.NRGBA{200, 100, 50, 255}, size.X, size.Y)
		for _, file := range [][]byte{datatest.PNG(img), datatest.JPEG(img)} {
			for _, fit := range []Fit{Squash, Crop, Pad} {
				p := Target{Height: 9, Width: 9, Channels: 3, Fit: fit, Filter: Bicubic}
				got := must(fitFile(p, file))
				expect.Within(t, fmt.Sprint(size, fit), got[40*3:][:3], []uint8{200, 100, 50}, 2)
			}
		}
	}
}

func TestFits(t *testing.T) {
	img := ToImage([]uint8{10, 20, 30, 40, 50, 60, 70, 80}, 4, 2, 1)
	p := Target{Height: 2, Width: 2, Channels: 1, Fit: Crop}
	expect.Equal(t, "crop", fitted(p, img), []uint8{20, 30, 60, 70})
	p = Target{Height: 4, Width: 4, Channels: 1, Fit: Pad}
	expect.Equal(t, "pad", fitted(p, img), []uint8{0, 0, 0, 0, 10, 20, 30, 40, 50, 60, 70, 80, 0, 0, 0, 0})
}

func TestLightOnDarkReadsBothWays(t *testing.T) {
	digit := func(ground, ink uint8) image.Image {
		pixels := slices.Repeat([]uint8{ground}, 28*28)
		for y := 5; y < 23; y++ {
			pixels[y*28+13], pixels[y*28+14] = ink, ink
		}
		return ToImage(pixels, 28, 28, 1)
	}
	p := Target{Height: 28, Width: 28, Channels: 1}
	want := fitted(p, digit(0, 255))
	p.LightOnDark = true
	expect.Equal(t, "as trained", fitted(p, digit(0, 255)), want)
	expect.Equal(t, "black on white", fitted(p, digit(255, 0)), want)
	expect.Equal(t, "a dim photograph", fitted(p, digit(150, 60)), want)
}

func TestReductionLeavesSamplesToSpare(t *testing.T) {
	target := Target{Height: 224, Width: 224, Fit: Crop, CropFraction: 0.95} // 235 pixels before the crop
	for size, want := range map[image.Point]int{{300, 200}: 1, {1280, 939}: 1, {1920, 1080}: 2, {3264, 2448}: 4, {3024, 4032}: 8} {
		expect.Equal(t, fmt.Sprint(size), target.reduction(size.X, size.Y), want)
	}
}

// boxAverages is a grey picture as a decoder reduces it. The last row and column fill up the boxes at the edges.
func boxAverages(width, height, scale int, level func(x, y int) float64) Picture {
	columns, rows := (width-1)/scale+1, (height-1)/scale+1
	pix := make([]uint8, columns*rows)
	for i := range pix {
		var total float64
		for j := range scale * scale {
			total += level(min(i%columns*scale+j%scale, width-1), min(i/columns*scale+j/scale, height-1))
		}
		pix[i] = uint8(total/float64(scale*scale) + 0.5)
	}
	return planarPicture(width, height, scale, greySpace, plane{pix, columns, 1, 1, 1})
}

func TestAReducedPictureKeepsItsPlaceAndSharpness(t *testing.T) {
	const width, height = 403, 297 // no multiple of any scale
	for _, scale := range []int{2, 4, 8} {
		waves := func(x, y int) float64 {
			return 128 + 50*math.Sin(0.7*float64(x)/float64(scale)) + 50*math.Cos(0.6*float64(y)/float64(scale))
		}
		full, reduced := boxAverages(width, height, 1, waves), boxAverages(width, height, scale, waves)
		for code := range uint16(8) {
			full.orientation, reduced.orientation = exifOrientations[code+1], exifOrientations[code+1]
			p := Target{Height: 256 / scale, Width: 256 / scale, Channels: 1, Fit: Crop, CropFraction: 0.9, Filter: Bicubic}
			want, got := make([]uint8, p.Len()), make([]uint8, p.Len())
			new(Resizer).Fit(want, &full, p)
			new(Resizer).Fit(got, &reduced, p)
			if mean, _ := expect.Differences(got, want); mean > 0.6 {
				t.Errorf("1/%d, orientation %d: differs by %.2f levels on average", scale, code+1, mean)
			}
		}
	}
}

// photo is noise in 4:2:0, as the JPEG decoder leaves it for a target.
func photo(width, height int, target Target) Picture {
	random, scale := rand.New(rand.NewPCG(7, 8)), target.reduction(width, height)
	columns, rows, chroma := (width-1)/scale+1, (height-1)/scale+1, max(2/scale, 1)
	return planarPicture(width, height, scale, yCbCrSpace, noisePlane(random, columns, rows, 1, 1),
		noisePlane(random, columns, rows, chroma, chroma), noisePlane(random, columns, rows, chroma, chroma))
}

func TestAResizerIsUsedAgainWithoutAllocating(t *testing.T) {
	r, pixels := new(Resizer), make([]uint8, 3*40*40)
	fitAll := func(pic *Picture) {
		for side := 30; side <= 40; side++ { // more sizes than the cache of taps holds
			r.Fit(pixels[:3*side*side], pic, Target{Height: side, Width: side, Channels: 3})
		}
	}
	for _, side := range []int{35, 60, 300} {
		pic := photo(side, side, Target{Height: 40, Width: 40})
		for range len(r.taps) {
			fitAll(&pic)
		}
		expect.Equal(t, "allocations", testing.AllocsPerRun(3, func() { fitAll(&pic) }), 0)
	}
}

func BenchmarkFit(b *testing.B) {
	target := Target{Height: 224, Width: 224, Channels: 3, Fit: Crop, CropFraction: 0.95, Filter: Bicubic}
	for _, size := range []image.Point{{300, 200}, {1920, 1080}, {4032, 3024}} {
		pic, r, pixels := photo(size.X, size.Y, target), new(Resizer), make([]uint8, target.Len())
		b.Run(fmt.Sprint(size.X, "x", size.Y), func(b *testing.B) {
			for b.Loop() {
				r.Fit(pixels, &pic, target)
			}
		})
	}
}

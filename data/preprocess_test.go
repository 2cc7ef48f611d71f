package data

import (
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/draw"
)

func TestResizeAgreesWithXImage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		side := func() int { return 1 + random.IntN(70) }
		source := scene(trial, side(), side())
		for i := range source.Pix {
			if i%4 != 3 {
				source.Pix[i] += uint8(random.IntN(20))
			}
		}
		for filter, kernel := range map[Filter]*draw.Kernel{Bilinear: draw.BiLinear, Bicubic: draw.CatmullRom} {
			p := Preprocess{Height: side(), Width: side(), Channels: 3, Filter: filter}
			want := image.NewRGBA(image.Rect(0, 0, p.Width, p.Height))
			kernel.Scale(want, want.Rect, source, source.Rect, draw.Src, nil)
			within(t, fmt.Sprint(source.Rect, p), resized(source, p).(*image.RGBA).Pix, want.Pix, 2)
		}
	}
}

func TestResizeAgreesWithPillow(t *testing.T) {
	python := env(t, "CNN_PYTHON")
	paths := must(filepath.Glob(filepath.Join(env(t, "CNN_DATASETS"), "101_ObjectCategories/[a-c]*/image_0001.jpg")))
	settings := []Preprocess{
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
			got := must(new(resizer).load(&Example{Read: func() ([]byte, error) { return ReadFile(path) }}, p))
			mean, _ := differences(got, want[:len(got)])
			if want, worst[i] = want[len(got):], max(worst[i], mean); mean > tolerances[i] {
				t.Errorf("%s %v: differs by %.2f levels on average", path, p, mean)
			}
		}
	}
	equal(t, "bytes left of Pillow's", len(want), 0)
	t.Logf("%d files; the worst differs by %.2f levels on average", len(paths), worst)
}

func TestEveryChromaSubsampling(t *testing.T) {
	source := scene(4, 201, 151)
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
			p := Preprocess{Height: side, Width: side, Channels: 3, Range: 255}
			if mean, _ := differences(tensorOf(p, img), tensorOf(p, source)); mean > 1.5 {
				t.Errorf("%v at %d: differs by %.2f levels on average", ratio, side, mean)
			}
		}
	}
}

func TestACropReadsOnlyWhatItConverted(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 300 {
		side := func() int { return 1 + random.IntN(60) }
		pic := must(decodeInGo(jpegOf(scene(trial, side(), side())), "jpeg", Preprocess{}))
		pic.orientation = exifOrientations[uint16(1+trial%8)]
		p := Preprocess{Height: side(), Width: side(), Channels: 3, Fit: Crop, CropFraction: 0.3 + 0.7*random.Float64(), Filter: Bicubic}
		// The two differ in what an earlier picture left in their memory.
		white := func() []uint8 { return slices.Repeat([]uint8{255}, 3*60*60) }
		fresh, used := new(resizer), &resizer{rgb: white(), transposed: white()}
		want, got := make([]uint8, p.Len()), make([]uint8, p.Len())
		fresh.fit(want, &pic, p)
		used.fit(got, &pic, p)
		within(t, fmt.Sprint(pic.width, pic.height, p), got, want, 0)
	}
}

func TestOddShapesKeepTheirColour(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {400, 20}, {20, 400}, {1, 3000}} {
		img := plain(color.NRGBA{200, 100, 50, 255}, size.X, size.Y)
		for _, file := range [][]byte{pngOf(img), jpegOf(img)} {
			for _, fit := range []Fit{Squash, Crop, Pad} {
				p := Preprocess{Height: 9, Width: 9, Channels: 3, Fit: fit, Filter: Bicubic, Range: 255}
				got := make([]float32, p.Len())
				check(t, p.FromBytes(got, file))
				within(t, fmt.Sprint(size, fit), got[40*3:][:3], []float32{200, 100, 50}, 2)
			}
		}
	}
}

func TestFits(t *testing.T) {
	img := toImage([]uint8{10, 20, 30, 40, 50, 60, 70, 80}, 4, 2, 1)
	p := Preprocess{Height: 2, Width: 2, Channels: 1, Fit: Crop, Range: 255}
	equal(t, "crop", tensorOf(p, img), []float32{20, 30, 60, 70})
	p = Preprocess{Height: 4, Width: 4, Channels: 1, Fit: Pad, Range: 255}
	equal(t, "pad", tensorOf(p, img), []float32{0, 0, 0, 0, 10, 20, 30, 40, 50, 60, 70, 80, 0, 0, 0, 0})
}

func TestScaling(t *testing.T) {
	img := plain(color.NRGBA{255, 51, 0, 255}, 1, 1)
	for name, c := range map[string]struct {
		p    Preprocess
		want []float32
	}{
		"plain": {Preprocess{Channels: 3}, []float32{1, 0.2, 0}},
		"timm":  {Preprocess{Channels: 3, Mean: []float32{0.5, 0.4, 0.3}, Std: []float32{0.25, 0.2, 0.1}}, []float32{2, -1, -3}},
		"Keras": {Preprocess{Channels: 3, BGR: true, Range: 255, Mean: []float32{103, 116, 123}}, []float32{-103, -65, 132}},
		"-1..1": {Preprocess{Channels: 3, Mean: []float32{0.5}, Std: []float32{0.5}}, []float32{1, -0.6, -1}},
		"grey":  {Preprocess{Channels: 1, Range: 255}, []float32{106}},
	} {
		c.p.Height, c.p.Width = 1, 1
		within(t, name, tensorOf(c.p, img), c.want, 1e-4)
		within(t, name+" and back", tensorOf(c.p, c.p.ToImage(c.want)), c.want, 1e-4)
	}
}

func TestLightOnDarkReadsBothWays(t *testing.T) {
	digit := func(ground, ink uint8) image.Image {
		pixels := slices.Repeat([]uint8{ground}, 28*28)
		for y := 5; y < 23; y++ {
			pixels[y*28+13], pixels[y*28+14] = ink, ink
		}
		return toImage(pixels, 28, 28, 1)
	}
	p := Preprocess{Height: 28, Width: 28, Channels: 1}
	want := tensorOf(p, digit(0, 255))
	p.LightOnDark = true
	equal(t, "as trained", tensorOf(p, digit(0, 255)), want)
	equal(t, "black on white", tensorOf(p, digit(255, 0)), want)
	equal(t, "a dim photograph", tensorOf(p, digit(150, 60)), want)
}

func TestBadSettingsAreNamed(t *testing.T) {
	nan := float32(math.NaN())
	for word, spoil := range map[string]func(*Preprocess){
		"size":     func(p *Preprocess) { p.Width = 1 << 30 },
		"channels": func(p *Preprocess) { p.Channels = 2 },
		"fit":      func(p *Preprocess) { p.Fit = "stretch" },
		"filter":   func(p *Preprocess) { p.Filter = "nearest" },
		"crop":     func(p *Preprocess) { p.CropFraction = math.NaN() },
		"range":    func(p *Preprocess) { p.Range = nan },
		"mean":     func(p *Preprocess) { p.Mean = []float32{1, 2} },
		"std":      func(p *Preprocess) { p.Std = []float32{0} },
		"room":     func(p *Preprocess) { p.Width++ },
	} {
		p := tiny
		spoil(&p)
		mentions(t, p.FromImage(make([]float32, tiny.Len()), scene(1, 4, 4)), word)
	}
	mentions(t, tiny.FromImage(make([]float32, tiny.Len()), nil), "no image")
	mentions(t, tiny.FromImage(make([]float32, tiny.Len()), &image.Gray{}), "no pixels")
}

func BenchmarkFromBytes(b *testing.B) {
	photo := jpegOf(scene(1, 300, 200))
	digit := Preprocess{Height: 28, Width: 28, Channels: 1, LightOnDark: true}
	imageNet := Preprocess{Height: 224, Width: 224, Channels: 3, Fit: Crop, Filter: Bicubic}
	for name, c := range map[string]struct {
		p    Preprocess
		file []byte
	}{
		"digit":         {digit, pngOf(resized(scene(1, 28, 28), digit))},
		"photo-64":      {Preprocess{Height: 64, Width: 64, Channels: 3}, photo},
		"photo-224":     {imageNet, photo},
		"12-megapixels": {imageNet, jpegOf(scene(1, 4000, 3000))},
	} {
		b.Run(name, func(b *testing.B) {
			tensor := make([]float32, c.p.Len())
			for b.Loop() {
				check(b, c.p.FromBytes(tensor, c.file))
			}
		})
	}
}

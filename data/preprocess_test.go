package data

import (
	"image"
	"image/color"
	"math"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestScaling(t *testing.T) {
	img := datatest.Plain(color.NRGBA{255, 51, 0, 255}, 1, 1)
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
		expect.Within(t, name, tensorOf(c.p, img), c.want, 1e-4)
		expect.Within(t, name+" and back", tensorOf(c.p, c.p.ToImage(c.want)), c.want, 1e-4)
	}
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
		expect.Mentions(t, p.FromImage(make([]float32, tiny.Len()), datatest.Scene(1, 4, 4)), word)
	}
	expect.Mentions(t, tiny.FromImage(make([]float32, tiny.Len()), nil), "no image")
	expect.Mentions(t, tiny.FromImage(make([]float32, tiny.Len()), &image.Gray{}), "no pixels")
}

func BenchmarkFromBytes(b *testing.B) {
	photo := datatest.JPEG(datatest.Scene(1, 300, 200))
	digit := Preprocess{Height: 28, Width: 28, Channels: 1, LightOnDark: true}
	imageNet := Preprocess{Height: 224, Width: 224, Channels: 3, Fit: Crop, Filter: Bicubic}
	for name, c := range map[string]struct {
		p    Preprocess
		file []byte
	}{
		"digit":         {digit, datatest.PNG(datatest.Redrawn(image.NewGray(image.Rect(0, 0, 28, 28)), datatest.Scene(1, 28, 28)))},
		"photo-64":      {Preprocess{Height: 64, Width: 64, Channels: 3}, photo},
		"photo-224":     {imageNet, photo},
		"12-megapixels": {imageNet, datatest.JPEG(datatest.Scene(1, 4000, 3000))},
	} {
		b.Run(name, func(b *testing.B) {
			tensor := make([]float32, c.p.Len())
			for b.Loop() {
				expect.NoError(b, c.p.FromBytes(tensor, c.file))
			}
		})
	}
}

package tiff

import (
	"image"
	"image/color"
	"math"

	"github.com/cnn/cnn/internal/half"
)

// Float is an image of measurements, which have no set black and white: floating-point or signed
// samples, or unsigned ones of over 16 bits.
type Float struct {
	Width, Height, Colours int
	Samples                []float32 // [Height,Width,Colours]; NaN where there is no data
	Alpha                  []uint8   // [Height,Width], not premultiplied; nil if opaque

	// Scales are the black and white that pictures of this sample type customarily have, narrowest first.
	Scales [][2]float64
	// Shown is the black and white of At.
	Shown [2]float64
}

// ColorModel has 16 bits, the most that package color knows.
func (f *Float) ColorModel() color.Model { return color.NRGBA64Model }

// Bounds start at the origin.
func (f *Float) Bounds() image.Rectangle { return image.Rect(0, 0, f.Width, f.Height) }

// At is black where there is no data.
func (f *Float) At(x, y int) color.Color {
	if !image.Pt(x, y).In(f.Bounds()) {
		return color.NRGBA64{}
	}
	i, levels := y*f.Width+x, [4]uint16{3: math.MaxUint16}
	for c := range 3 {
		if share := (float64(f.Samples[i*f.Colours+c%f.Colours]) - f.Shown[0]) / (f.Shown[1] - f.Shown[0]); share > 0 {
			levels[c] = uint16(math.Round(min(share, 1) * math.MaxUint16))
		}
	}
	if f.Alpha != nil {
		levels[3] = 0x101 * uint16(f.Alpha[i])
	}
	return color.NRGBA64{levels[0], levels[1], levels[2], levels[3]}
}

// scales gives [Float.Scales]. Programs widen 8- and 16-bit pictures to 32 bits and keep their values.
func (p *Page) scales() [][2]float64 {
	whole := [2]float64{0, math.Ldexp(1, p.bits) - 1}
	if half := math.Ldexp(1, p.bits-1); p.sampleFormat == signed {
		whole = [2]float64{-half, half - 1}
	}
	switch {
	case p.sampleFormat == floating:
		return [][2]float64{{0, 1}, {0, math.MaxUint8}, {0, math.MaxUint16}}
	case p.bits >= 32:
		return [][2]float64{{0, math.MaxUint8}, {0, math.MaxUint16}, whole}
	}
	return [][2]float64{whole}
}

type floatCanvas struct {
	page   *Page
	img    *Float
	noData float32
	opaque float64 // the value of full alpha
}

func newFloatCanvas(p *Page) *floatCanvas {
	scales := p.scales()
	c := &floatCanvas{page: p, noData: float32(p.noData()), opaque: scales[len(scales)-1][1], img: &Float{
		Width: p.Width, Height: p.Height, Colours: p.colours, Samples: make([]float32, p.Width*p.Height*p.colours), Scales: scales, Shown: scales[0],
	}}
	for i := range c.img.Samples {
		c.img.Samples[i] = float32(math.NaN())
	}
	if p.alpha != 0 {
		c.img.Alpha = make([]uint8, p.Width*p.Height)
	}
	if p.sampleFormat == floating {
		c.opaque = 1
	}
	return c
}

func (c *floatCanvas) draw(x, y, sample int, values []uint64, step int) {
	p := c.page
	if sample >= p.colours && sample != p.alpha {
		return
	}
	var inverted uint64
	if p.photometric == whiteIsZero && p.sampleFormat != floating && sample < p.colours {
		inverted = 1<<p.bits - 1
	}
	for i, pixel := 0, y*p.Width+x; i < len(values); i, pixel = i+step, pixel+1 {
		switch value := p.toFloat(values[i] ^ inverted); {
		case sample >= p.colours:
			if value > 0 {
				c.img.Alpha[pixel] = uint8(math.Round(min(float64(value)/c.opaque, 1) * math.MaxUint8))
			}
		case value != c.noData && math.Abs(float64(value)) < math.MaxFloat32:
			c.img.Samples[pixel*p.colours+sample] = value
		}
	}
}

func (c *floatCanvas) image() image.Image {
	img := c.img
	if c.page.premultiplied {
		for i := range img.Samples {
			img.Samples[i] *= math.MaxUint8 / float32(max(img.Alpha[i/img.Colours], 1))
		}
	}
	return img
}

func (p *Page) toFloat(sample uint64) float32 {
	switch {
	case p.sampleFormat == signed:
		return float32(int64(sample<<(64-p.bits)) >> (64 - p.bits))
	case p.sampleFormat != floating:
		return float32(sample)
	case p.bits == 16:
		return half.Float16(uint16(sample))
	case p.bits == 32:
		return math.Float32frombits(uint32(sample))
	}
	return float32(math.Float64frombits(sample))
}

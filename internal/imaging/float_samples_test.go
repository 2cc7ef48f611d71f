package imaging

import (
	"bytes"
	"math"
	"testing"

	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging/tiff"
)

// floatRamp has 16 columns that go from low to high, after a first few that are all one value.
func floatRamp(low, high float32, margin ...float32) *tiff.Float {
	row := margin
	for x := range 16 {
		row = append(row, low+(high-low)*float32(x)/15)
	}
	img := &tiff.Float{Width: len(row), Height: 4, Colours: 1, Scales: [][2]float64{{0, 1}, {0, 255}, {0, 65535}}}
	for range img.Height {
		img.Samples = append(img.Samples, row...)
	}
	return img
}

func TestFloatsAreReadInTheModelsRangeOrACustomaryScale(t *testing.T) {
	nan := float32(math.NaN())
	for name, c := range map[string]struct {
		img     *tiff.Float
		model   Range16
		ends    []uint8 // the first pixel and the last
		refusal string
	}{
		"0 to 1":              {img: floatRamp(0, 1), ends: []uint8{0, 255}},
		"a shorter exposure":  {img: floatRamp(0, 0.25), ends: []uint8{0, 64}},
		"overshoot":           {img: floatRamp(-0.02, 1.03), ends: []uint8{0, 255}},
		"0 to 255":            {img: floatRamp(8, 174), ends: []uint8{8, 174}},
		"blank":               {img: floatRamp(0.5, 0.5), ends: []uint8{128, 128}},
		"no data":             {img: floatRamp(0.2, 0.5, nan, nan), ends: []uint8{0, 128}},
		"undeclared no data":  {img: floatRamp(0.2, 0.5, -9999, -9999), ends: []uint8{0, 128}},
		"nothing but no data": {img: floatRamp(nan, nan), ends: []uint8{0, 0}},
		"between two scales":  {img: floatRamp(0.5, 3), refusal: "0.5 to 3"},
		"kelvins":             {img: floatRamp(290, 310), refusal: "290 to 310"},
		"negative":            {img: floatRamp(-1, 1), refusal: "-1 to 1"},
		"in the range":        {img: floatRamp(290, 310), model: Range16{280, 320}, ends: []uint8{64, 192}},
		"far from the range":  {img: floatRamp(17, 37), model: Range16{280, 320}, refusal: "280 to 320"},
		"lost in the range":   {img: floatRamp(0.1, 1), model: WholeScale, refusal: "0.1 to 1"},
	} {
		got, err := fitImage(Target{Width: c.img.Width, Height: 4, Channels: 1, Range16: c.model}, c.img)
		if c.refusal != "" {
			expect.Mentions(t, err, c.refusal)
			continue
		}
		expect.NoError(t, err)
		expect.Equal(t, name, []uint8{got[0], got[len(got)-1]}, c.ends)
	}
}

func TestOneRangeIsChosenForASetOfFloats(t *testing.T) {
	nan := float32(math.NaN())
	for want, images := range map[Range16][]*tiff.Float{
		{285, 335}:    {floatRamp(290, 310, nan, nan), floatRamp(300, 330, -9999, -9999), floatRamp(nan, nan)},
		{-1.25, 1.25}: {floatRamp(-1, 0.5), floatRamp(-0.5, 1, -3e38, -3e38)},
		{0, 1}:        {floatRamp(0.1, 0.3), floatRamp(0.1, 0.9)},
	} {
		var extents []Extent
		for _, img := range images {
			pic := must(pictureFor(img, FullSize))
			extent, _ := pic.Extent()
			extents = append(extents, extent)
		}
		expect.Equal(t, "range", ChooseRange16([][]Extent{extents}, false), want)
	}
}

func TestTwoExposuresAreNotTheSamePicture(t *testing.T) {
	expect.Equal(t, "same", bytes.Equal(Pixels(floatRamp(290, 310)), Pixels(floatRamp(291, 311))), false)
}

package imaging

import (
	"math"

	"github.com/cnn/cnn/internal/imaging/png"
)

var pngFormat = format{
	magics:     []string{png.Signature},
	newDecoder: func() decoder { return &pngDecoder{rows: png.NewDecoder(kernels())} },
}

type pngDecoder struct {
	rows *png.Decoder

	// For 16-bit files:
	samples samples16
	levels  *png.Levels
	ranged  Range16 // what levels was made for
}

func (d *pngDecoder) readHeader(file []byte) (header, error) {
	h, err := png.ReadHeader(file)
	if err != nil {
		return header{format: "png"}, err
	}
	return header{h.Config(), "png", orientationOf(png.EXIF(file), nil)}, nil
}

func (d *pngDecoder) memory(file []byte, h header, target Target) int64 {
	return png.Memory(file, shrinkOfPNG(h, target))
}

func (d *pngDecoder) decode(file []byte, h header, target Target) (Picture, error) {
	options := png.Options{Shrink: shrinkOfPNG(h, target)}
	if IsSixteenBit(h.ColorModel) && target.Range16.stretches() {
		options.Levels = d.levelsOf(target.Range16)
	}
	img, err := d.rows.Decode(file, options)
	if err != nil {
		return Picture{}, explainDecoding(h.format, err)
	}
	space := rgbSpace
	if img.Channels == 1 {
		space = greySpace
	}
	pic := planarPicture(h.Width, h.Height, options.Shrink, space, plane{img.Pix, img.Width * img.Channels, img.Channels, 1, 1})
	if img.Samples == nil {
		return pic, nil
	}
	step := len(img.Samples) / (img.Width * img.Height)
	d.samples = samples16{pix: img.Samples, width: img.Width, height: img.Height, stride: img.Width * step, colours: img.Channels, step: step}
	pic.sixteenBit = &d.samples
	return pic, d.samples.check(target)
}

func (d *pngDecoder) levelsOf(r Range16) *png.Levels {
	if d.ranged != r {
		d.levels, d.ranged = new(png.Levels), r
		for value := range d.levels {
			d.levels[value] = r.ofIntegers().level(float64(value))
		}
	}
	return d.levels
}

// shrinkOfPNG is the side of the boxes that a picture is averaged in as it is decoded. It leaves enough pixels
// that our own filter shapes the result, and leaves alone a picture whose memory does not matter.
func shrinkOfPNG(h header, target Target) int {
	const spare, fewestPixels = 5, 512 * 512
	most := int(math.Sqrt(float64(h.Width) * float64(h.Height) / fewestPixels))
	if most < 2 {
		return 1
	}
	x, y := target.windows(h.Width, h.Height)
	return max(min(most, x.source/(spare*x.resized), y.source/(spare*y.resized), png.MaxShrink), 1)
}

package imaging

import (
	"image"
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
	levels *png.Levels
	ranged Range16 // what levels was made for
}

func (d *pngDecoder) readHeader(file []byte) (header, error) {
	h, err := png.ReadHeader(file)
	if err != nil {
		return header{format: "png"}, err
	}
	return header{h.Config(), "png", orientationOf(png.EXIF(file), nil)}, nil
}

func (d *pngDecoder) memory(file []byte, h header, target Target) int64 {
	need := png.Memory(file, shrinkOfPNG(h, target))
	if IsSixteenBit(h.ColorModel) {
		need *= 2 // for the copies in pictureFor
	}
	return need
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
	bounds, stride := image.Rect(0, 0, img.Width, img.Height), len(img.Samples)/img.Height
	var samples image.Image = &image.NRGBA64{Pix: img.Samples, Stride: stride, Rect: bounds}
	if img.Channels == 1 {
		samples = &image.Gray16{Pix: img.Samples, Stride: stride, Rect: bounds}
	}
	checked, err := pictureFor(samples, target)
	pic.sixteenBit = checked.sixteenBit
	return pic, err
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

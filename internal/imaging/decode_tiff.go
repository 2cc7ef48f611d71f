package imaging

import (
	"errors"
	"fmt"
	"image"
	"image/color"

	"github.com/cnn/cnn/internal/imaging/scratch"
	"github.com/cnn/cnn/internal/imaging/tiff"
)

var tiffFormat = format{
	magics:     []string{"II*\x00", "MM\x00*", "II+\x00", "MM\x00+"},
	newDecoder: func() decoder { return new(tiffDecoder) },
}

type tiffDecoder struct{ page *tiff.Page }

func (d *tiffDecoder) readHeader(file []byte) (h header, err error) {
	h.format = "tiff"
	if d.page, err = tiff.Open(file); err != nil {
		if feature, ok := errors.AsType[tiff.UnsupportedError](err); ok {
			err = fmt.Errorf("a TIFF file with %w %w", feature, errUnsupported)
		}
		return h, err
	}
	h.Config = image.Config{ColorModel: d.page.ColorModel(), Width: d.page.Width, Height: d.page.Height}
	h.orientation = orientationFor(d.page.Metadata())
	return h, nil
}

func (d *tiffDecoder) memory(_ []byte, h header, _ Target) int64 {
	_, copied := bytesAPixel(h.ColorModel)
	if h.ColorModel == color.RGBA64Model { // Its colours are first divided by alpha, in a copy.
		copied *= 2
	}
	return d.page.Memory() + copied*int64(h.Width)*int64(h.Height)
}

func (d *tiffDecoder) decode(_ []byte, h header, target Target) (Picture, error) {
	blocks := jpegBlocks{decoder: jpegFormat.newDecoder()}
	img, err := d.page.Decode(blocks.decode)
	if err != nil {
		return Picture{}, explainDecoding(h.format, err)
	}
	return pictureFor(img, target)
}

// jpegBlocks decodes the JPEG files that are a TIFF's strips or tiles.
type jpegBlocks struct {
	decoder decoder
	resizer Resizer
	pixels  []uint8
}

// decode is a [tiff.JPEG]. The TIFF's tags say what the samples mean, so the JPEG's own markers do not count.
func (b *jpegBlocks) decode(file []byte, size image.Point, samples int, toRGB bool) ([]uint8, error) {
	h, err := b.decoder.readHeader(file)
	if err != nil {
		return nil, err
	}
	if h.Width != size.X || h.Height > size.Y+15 { // A writer may fill the last strip up to whole blocks.
		return nil, errors.New("a JPEG inside it is not of the size of its strip or tile")
	}
	pic, err := b.decoder.decode(file, h, FullSize)
	if err != nil {
		return nil, err
	}
	if samples > len(pic.planes) || pic.planes[samples-1].pix == nil {
		return nil, errors.New("a JPEG inside it has too few components")
	}
	if samples == 3 && (toRGB || pic.planes[1].shrinkX > 1) { // Slide scanners call subsampled YCbCr "RGB".
		pic.space = yCbCrSpace
		return b.resizer.scaledPixels(&pic), nil
	}
	b.pixels = scratch.Resize(b.pixels, h.Width*h.Height*samples)
	for c, plane := range pic.planes[:samples] {
		for y := range h.Height {
			from, to := plane.pix[y/plane.shrinkY*plane.stride:], b.pixels[y*h.Width*samples+c:]
			for x := range h.Width {
				to[x*samples] = from[x/plane.shrinkX]
			}
		}
	}
	return b.pixels, nil
}

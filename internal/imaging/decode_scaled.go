package imaging

import (
	"errors"
	"image"
	"image/color"
)

// A scaledDecoder decodes a file at 1/shrink of each side, rounded up, which for a JPEG is far less
// work. shrink is 1, 2, 4 or 8. It heeds no EXIF orientation, and returns 8 bits at the origin. For a file
// that it leaves to package image, it returns [errors.ErrUnsupported].
type scaledDecoder func(file []byte, header image.Config, shrink int) (image.Image, error)

// scaledDecoders are by format, as package image names it.
var scaledDecoders = map[string]scaledDecoder{}

// decode uses the format's scaled decoder if it has one.
func decode(file []byte, format string, header image.Config, target Target) (Picture, error) {
	decoder := scaledDecoders[format]
	if decoder == nil {
		return decodeFullSize(file, format, target)
	}
	shrink := target.reduction(header.Width, header.Height)
	img, err := decoder(file, header, shrink)
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return decodeFullSize(file, format, target)
	case err != nil:
		return Picture{}, explainDecoding(format, err)
	}
	pic := newPicture(img)
	pic.width, pic.height = header.Width, header.Height
	for i := range pic.planes {
		pic.planes[i].shrinkX *= shrink
		pic.planes[i].shrinkY *= shrink
	}
	return pic, nil
}

// bgrImage holds packed blue, green and red bytes, as C libraries return them. They are swapped after resizing.
type bgrImage struct {
	pix  []uint8
	size image.Point
}

func (b *bgrImage) ColorModel() color.Model { return color.RGBAModel }

func (b *bgrImage) Bounds() image.Rectangle { return image.Rectangle{Max: b.size} }

func (b *bgrImage) At(x, y int) color.Color {
	pixel := b.pix[3*(y*b.size.X+x):]
	return color.RGBA{pixel[2], pixel[1], pixel[0], 255}
}

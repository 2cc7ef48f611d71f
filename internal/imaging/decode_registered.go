package imaging

import (
	"bytes"
	"image"
	"image/color"
	_ "image/gif" // Each of these imports registers a format with package image.
	"io"

	_ "golang.org/x/image/bmp" // So does each of these.
	_ "golang.org/x/image/webp"

	_ "github.com/cnn/cnn/internal/imaging/pnm" // And this.
	"github.com/cnn/cnn/internal/limit"
)

// registeredFormats stands for all that are registered with package image.
var registeredFormats = format{newDecoder: func() decoder { return registeredDecoder{} }}

// registeredDecoder decodes at full size.
type registeredDecoder struct{}

func (registeredDecoder) readHeader(file []byte) (h header, err error) {
	if h.Config, h.format, err = image.DecodeConfig(peekable(file)); err == nil {
		h.orientation = readOrientation(file, h.format)
	}
	return h, err
}

// memory has the figures of Go's decoders.
func (registeredDecoder) memory(file []byte, h header, _ Target) int64 {
	pixels := int64(h.Width) * int64(h.Height)
	decoded, copied := bytesAPixel(h.ColorModel)
	need := (decoded + copied) * pixels
	switch h.format {
	case "gif":
		need += pixels // Interlaced rows are sorted into a copy.
	case "webp":
		if need = 2 * pixels; bytes.Contains(file, []byte("VP8L")) || bytes.Contains(file, []byte("ALPH")) {
			need = 14 * pixels // Lossless colour and alpha are unpacked as RGBA, and transformed into a copy.
		}
		need += int64(len(file))
	case "pnm":
		need += 2 * decoded * pixels // Its buffer grows with the rows.
	}
	return need
}

// bytesAPixel gives the size of a decoder's pixel, and of the copies that make it 8-bit and opaque.
func bytesAPixel(model color.Model) (decoded, copied int64) {
	if _, paletted := model.(color.Palette); paletted {
		return 1, 3
	}
	switch model {
	case color.GrayModel:
		return 1, 0
	case color.Gray16Model:
		return 2, 4
	case color.RGBA64Model, color.NRGBA64Model:
		return 8, 8
	}
	return 4, 4
}

func (registeredDecoder) decode(file []byte, h header, target Target) (Picture, error) {
	img, _, err := image.Decode(peekable(file))
	if err == nil {
		err = limit.CheckImageSize(img.Bounds().Dx(), img.Bounds().Dy()) // A GIF's frame can be empty.
	}
	if err != nil {
		return Picture{}, explainDecoding(h.format, err)
	}
	if h.format == "webp" {
		switch img := img.(type) {
		case *image.YCbCr:
			expandRange(img)
		case *image.NYCbCrA:
			expandRange(&img.YCbCr)
		}
	}
	return pictureFor(img, target)
}

// peekReader spares package image from wrapping each file in a buffer of its own.
type peekReader struct {
	*bytes.Reader
	file []byte
}

func peekable(file []byte) peekReader { return peekReader{bytes.NewReader(file), file} }

func (r peekReader) Peek(n int) ([]byte, error) {
	rest := r.file[len(r.file)-r.Len():]
	if len(rest) < n {
		return rest, io.EOF
	}
	return rest[:n], nil
}

package data

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // Each of these imports registers a format with package image.
	_ "image/jpeg"
	_ "image/png"
	"io"
	"sync"

	_ "golang.org/x/image/bmp" // So does each of these.
	_ "golang.org/x/image/webp"

	"github.com/cnn/cnn/internal/limit"
)

// headroom is never touched, but counts as memory in use, so that the collector lets as much garbage gather.
// A decoder leaves 50 kB for the smallest file, and beside a small model it would collect every hundred images.
var headroom = sync.OnceValue(func() []byte { return make([]byte, min(48<<20, limit.Memory()/64)) })

// errUnsupported marks formats that we can name but not read.
var errUnsupported = errors.New("cannot be read; convert it to JPEG or PNG")

func init() {
	// Their Go decoders are either LGPL or several megabytes of WebAssembly.
	for magic, name := range map[string]string{
		"????ftyphei": "HEIC", "????ftyphev": "HEIC", "????ftypmif1": "HEIF (HEIC or AVIF)", "????ftypavi": "AVIF",
	} {
		err := fmt.Errorf("the picture is in %s format, which %w", name, errUnsupported)
		image.RegisterFormat(name, magic,
			func(io.Reader) (image.Image, error) { return nil, err },
			func(io.Reader) (image.Config, error) { return image.Config{}, err })
	}
}

// Decode returns an image file's picture, upright and laid over white, as an [*image.Gray] or
// an [*image.RGBA]; or, if it has 16 bits, as an [*image.Gray16] or an [*image.RGBA64].
func Decode(file []byte) (img image.Image, err error) {
	err = viewFile(file, fullSize, func(pic *picture) { img = pic.image() })
	return img, err
}

// fullSize asks a decoder for every pixel.
var fullSize = Preprocess{Width: limit.ImageSide, Height: limit.ImageSide, Range16: wholeScale}

// viewFile decodes a file, in enough detail for target and in its 16-bit range, and lends its picture to use.
func viewFile(file []byte, target Preprocess, use func(*picture)) (err error) {
	defer survive(&err)
	header, format, err := readHeader(file)
	if err != nil {
		return err
	}
	headroom()
	return decoding().spend(memoryToDecode(file, format, header, target), header, func() error {
		turn := readOrientation(file, format)
		if turn.transposed {
			target.Width, target.Height = target.Height, target.Width
		}
		pic, err := decodePicture(file, format, header, target)
		if err != nil {
			return err
		}
		pic.orientation = turn
		use(&pic)
		return nil
	})
}

// survive turns a panic into an error: the decoders are other people's code, and the file may be anyone's.
func survive(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("the image file is damaged: %v", fault)
	}
}

// readHeader refuses a file that is no picture, or beyond the limits.
func readHeader(file []byte) (header image.Config, format string, err error) {
	defer survive(&err)
	switch {
	case len(file) == 0:
		return header, "", errors.New("the file is empty")
	case len(file) > limit.ImageBytes:
		return header, "", errFileTooLarge
	}
	if header, format, err = image.DecodeConfig(peekable(file)); err != nil {
		return header, format, explainDecoding(format, err)
	}
	return header, format, checkSize(header.Width, header.Height)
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

func checkSize(width, height int) error {
	switch {
	case width < 1 || height < 1:
		return errors.New("the picture has no pixels")
	case max(width, height) > limit.ImageSide || int64(width)*int64(height) > limit.ImagePixels:
		return fmt.Errorf("the picture is %d by %d pixels, over the limit of %d megapixels and %d a side; scale it down",
			width, height, limit.ImagePixels/1_000_000, limit.ImageSide)
	}
	return nil
}

func explainDecoding(format string, err error) error {
	switch {
	case errors.Is(err, errUnsupported):
		return err
	case errors.Is(err, image.ErrFormat):
		return errors.New("not an image in a known format (JPEG, PNG, WebP, GIF, BMP, TIFF or PNM)")
	default:
		return fmt.Errorf("the %s file is cut off, damaged or of a rare kind: %w", format, err)
	}
}

// decodeInGo decodes a file of any format at full size.
func decodeInGo(file []byte, format string, target Preprocess) (_ picture, err error) {
	var img image.Image
	if format == "tiff" {
		img, err = tiffFile(file).decode()
	} else {
		img, _, err = image.Decode(peekable(file))
	}
	if err == nil {
		err = checkSize(img.Bounds().Dx(), img.Bounds().Dy()) // A GIF's frame can be empty.
	}
	if err != nil {
		return picture{}, explainDecoding(format, err)
	}
	if format == "webp" {
		switch img := img.(type) {
		case *image.YCbCr:
			expandRange(img)
		case *image.NYCbCrA:
			expandRange(&img.YCbCr)
		}
	}
	return pictureIn(img, target)
}

package imaging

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

	_ "github.com/cnn/cnn/internal/imaging/pnm" // And this.
	"github.com/cnn/cnn/internal/limit"
)

// gcBallast is never touched, but counts as memory in use, so that the collector lets as much garbage gather.
// A decoder leaves 50 kB for the smallest file, and beside a small model it would collect every hundred images.
var gcBallast = sync.OnceValue(func() []byte { return make([]byte, min(48<<20, limit.Memory()/64)) })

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

// View decodes a file, in enough detail for target and in its 16-bit range, and calls use with the
// picture. Its memory is accounted for only until use returns.
func View(file []byte, target Target, use func(*Picture)) (err error) {
	defer recoverAsError(&err)
	header, format, err := ReadHeader(file)
	if err != nil {
		return err
	}
	gcBallast()
	return decoding().reserve(memoryToDecode(file, format, header, target), header, func() error {
		orient := readOrientation(file, format)
		if orient.transposed {
			target.Width, target.Height = target.Height, target.Width
		}
		pic, err := decode(file, format, header, target)
		if err != nil {
			return err
		}
		pic.orientation = orient
		use(&pic)
		return nil
	})
}

// ViewImage is [View] for an image in memory.
func ViewImage(img image.Image, target Target, use func(*Picture)) error {
	if err := limit.CheckImageSize(img.Bounds().Dx(), img.Bounds().Dy()); err != nil {
		return err
	}
	pic, err := pictureFor(img, target)
	if err == nil {
		use(&pic)
	}
	return err
}

// recoverAsError turns a panic into an error: the decoders are other people's code, and the file may be anyone's.
func recoverAsError(err *error) {
	if fault := recover(); fault != nil {
		*err = fmt.Errorf("the image file is damaged: %v", fault)
	}
}

// ReadHeader gives the size, the colour model and the format. It refuses a file that is no picture, or beyond the limits.
func ReadHeader(file []byte) (header image.Config, format string, err error) {
	defer recoverAsError(&err)
	switch {
	case len(file) == 0:
		return header, "", errors.New("the file is empty")
	case len(file) > limit.ImageBytes:
		return header, "", limit.ErrImageBytes
	}
	if header, format, err = image.DecodeConfig(peekable(file)); err != nil {
		return header, format, explainDecoding(format, err)
	}
	return header, format, limit.CheckImageSize(header.Width, header.Height)
}

// HasImageHeader reports whether r begins as an image file does, if only one of a format that we cannot read.
func HasImageHeader(r io.Reader) bool {
	const headerBytes = 4 << 20
	magic, _ := io.ReadAll(io.LimitReader(r, 16))
	if _, _, err := image.DecodeConfig(peekable(magic)); errors.Is(err, image.ErrFormat) {
		return false
	}
	_, _, err := image.DecodeConfig(io.MultiReader(bytes.NewReader(magic), io.LimitReader(r, headerBytes)))
	return err == nil || errors.Is(err, errUnsupported)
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

// decodeFullSize decodes a file of any format at full size, through package image.
func decodeFullSize(file []byte, format string, target Target) (_ Picture, err error) {
	var img image.Image
	if format == "tiff" {
		img, err = tiffFile(file).decode()
	} else {
		img, _, err = image.Decode(peekable(file))
	}
	if err == nil {
		err = limit.CheckImageSize(img.Bounds().Dx(), img.Bounds().Dy()) // A GIF's frame can be empty.
	}
	if err != nil {
		return Picture{}, explainDecoding(format, err)
	}
	if format == "webp" {
		switch img := img.(type) {
		case *image.YCbCr:
			expandRange(img)
		case *image.NYCbCrA:
			expandRange(&img.YCbCr)
		}
	}
	return pictureFor(img, target)
}

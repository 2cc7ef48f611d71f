package imaging

import (
	"errors"
	"fmt"
	"image"
	"io"
	"sync"

	"github.com/cnn/cnn/internal/limit"
)

// gcBallast is never touched, but counts as memory in use, so that the collector lets as much garbage gather.
// A decoder leaves 50 kB for the smallest file, and beside a small model it would collect every hundred images.
var gcBallast = sync.OnceValue(func() []byte { return make([]byte, min(48<<20, limit.Memory()/64)) })

// errUnsupported marks formats that we can name but not read.
var errUnsupported = errors.New("cannot be read; convert it to JPEG or PNG")

// View decodes a file, in enough detail for target and in its 16-bit range, and calls use with the
// picture. The picture is valid only until use returns: its memory then serves another file.
func View(file []byte, target Target, use func(*Picture)) (err error) {
	defer recoverAsError(&err)
	opened, err := open(file)
	if err != nil {
		return err
	}
	defer opened.close()
	gcBallast()
	if opened.orientation.transposed {
		target.Width, target.Height = target.Height, target.Width
	}
	return decoding().reserve(opened.memoryFor(target), opened.Config, func() (err error) {
		if opened.picture, err = opened.decoder.decode(file, opened.header, target); err != nil {
			return err
		}
		opened.picture.orientation = opened.orientation
		use(&opened.picture)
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
	opened, err := open(file)
	if err != nil {
		return header, "", err
	}
	defer opened.close()
	return opened.Config, opened.format, nil
}

// HasImageHeader reports whether r begins as an image file does, if only one of a format that we cannot read.
func HasImageHeader(r io.Reader) bool {
	var start []byte
	for _, more := range []int64{16, 4 << 10, 4 << 20} { // A header can come after much metadata.
		rest, _ := io.ReadAll(io.LimitReader(r, more))
		start = append(start, rest...)
		switch err := checkHeader(start); {
		case err == nil || errors.Is(err, errUnsupported):
			return true
		case errors.Is(err, image.ErrFormat):
			return false
		}
	}
	return false
}

func checkHeader(file []byte) (err error) {
	defer recoverAsError(&err)
	_, err = formatOf(file).newDecoder().readHeader(file)
	return err
}

// explainDecoding words a decoder's error for the user.
func explainDecoding(format string, err error) error {
	switch {
	case errors.Is(err, errUnsupported):
		return err
	case errors.Is(err, image.ErrFormat):
		return errors.New("not an image in a known format (JPEG, PNG, WebP, GIF, BMP, TIFF, PNM, HEIC or AVIF)")
	default:
		return fmt.Errorf("the %s file is cut off, damaged or of a rare kind: %w", format, err)
	}
}

package imaging

import (
	"bytes"
	"io"

	"golang.org/x/image/riff"

	"github.com/cnn/cnn/internal/imaging/tiff"
)

// orientation turns a stored picture upright: mirror its axes, then swap them.
type orientation struct{ mirrorX, mirrorY, transposed bool }

// place says where pixel (x, y) of a stored picture of this size goes.
func (o orientation) place(x, y, width, height int) (int, int) {
	if o.mirrorX {
		x = width - 1 - x
	}
	if o.mirrorY {
		y = height - 1 - y
	}
	if o.transposed {
		return y, x
	}
	return x, y
}

var exifOrientations = map[uint16]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transposed: true},
	6: {transposed: true, mirrorY: true},
	7: {transposed: true, mirrorX: true, mirrorY: true},
	8: {transposed: true, mirrorX: true},
}

// orientationOf reads the tag from EXIF data, or else from an XMP packet. Either may be missing or broken,
// which is no reason to refuse a good picture. It allocates nothing.
func orientationOf(exif, xmp []byte) orientation {
	return orientationFor(tiff.Orientation(bytes.TrimPrefix(exif, []byte("Exif\x00\x00"))), xmp) // JPEG and many others mark it so.
}

// orientationFor takes the tag's value, which is 0 if there is none.
func orientationFor(code uint16, xmp []byte) orientation {
	if code == 0 {
		code = orientationInXMP(xmp)
	}
	return exifOrientations[code]
}

// orientationInXMP finds tiff:Orientation="6" or <tiff:Orientation>6</tiff:Orientation>. It is 0 if neither is there.
func orientationInXMP(xmp []byte) uint16 {
	_, rest, _ := bytes.Cut(xmp, []byte("tiff:Orientation"))
	if rest = bytes.TrimLeft(rest, "=\"'> \t\r\n"); len(rest) > 0 && rest[0] >= '1' && rest[0] <= '8' {
		return uint16(rest[0] - '0')
	}
	return 0
}

func readOrientation(file []byte, format string) orientation {
	if format == "webp" {
		return orientationOf(chunkOfWebP(file, "EXIF"), chunkOfWebP(file, "XMP "))
	}
	return orientation{}
}

func chunkOfWebP(file []byte, wanted string) []byte {
	_, chunks, err := riff.NewReader(bytes.NewReader(file))
	for err == nil {
		var name riff.FourCC
		var chunk io.Reader
		if name, _, chunk, err = chunks.Next(); err == nil && string(name[:]) == wanted {
			content, _ := io.ReadAll(chunk)
			return content
		}
	}
	return nil
}

package imaging

import (
	"bytes"
	"io"

	"github.com/bep/imagemeta"
	"golang.org/x/image/riff"
)

// orientation turns a stored picture upright: mirror its axes, then swap them.
type orientation struct{ mirrorX, mirrorY, transposed bool }

var exifFormats = map[string]imagemeta.ImageFormat{
	"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.TIFF,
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

func readOrientation(file []byte, format string) (orient orientation) {
	container, ok := exifFormats[format]
	if !ok || format == "png" && !bytes.Contains(file, []byte("eXIf")) { // Few have that chunk, and a digit is soon decoded.
		return orient
	}
	if format == "webp" {
		file = exifOfWebP(file)
	}
	// Broken EXIF is no reason to refuse a good picture.
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(file), ImageFormat: container, Sources: imagemeta.EXIF,
		ShouldHandleTag: func(tag imagemeta.TagInfo) bool { return tag.Tag == "Orientation" && tag.Namespace == "IFD0" },
		HandleTag: func(tag imagemeta.TagInfo) error {
			code, _ := tag.Value.(uint16)
			orient = exifOrientations[code]
			return imagemeta.ErrStopWalking
		},
	})
	return orient
}

// exifOfWebP returns the EXIF chunk, which is a TIFF file. Many writers put JPEG's marker before it.
func exifOfWebP(file []byte) []byte {
	_, chunks, err := riff.NewReader(bytes.NewReader(file))
	for err == nil {
		var name riff.FourCC
		var chunk io.Reader
		if name, _, chunk, err = chunks.Next(); err == nil && string(name[:]) == "EXIF" {
			exif, _ := io.ReadAll(chunk)
			return bytes.TrimPrefix(exif, []byte("Exif\x00\x00"))
		}
	}
	return nil
}

//go:build opencv

package imaging

import (
	"bytes"
	"errors"
	"image"
	"image/color"

	"gocv.io/x/gocv"
)

// reducedReads gives OpenCV's flags for grey and for colour, by the factor of reduction.
var reducedReads = map[int][2]gocv.IMReadFlag{
	1: {gocv.IMReadGrayScale, gocv.IMReadColor},
	2: {gocv.IMReadReducedGrayscale2, gocv.IMReadReducedColor2},
	4: {gocv.IMReadReducedGrayscale4, gocv.IMReadReducedColor4},
	8: {gocv.IMReadReducedGrayscale8, gocv.IMReadReducedColor8},
}

func init() { scaledDecoders["jpeg"] = decodeWithOpenCV }

// decodeWithOpenCV takes only ordinary JPEG files. OpenCV would pass a cut-off one as half a picture,
// and converts CMYK by a formula of its own.
func decodeWithOpenCV(file []byte, header image.Config, shrink int) (image.Image, error) {
	const endOfImage = "\xff\xd9"
	if header.ColorModel == color.CMYKModel || !bytes.HasSuffix(file, []byte(endOfImage)) {
		return nil, errors.ErrUnsupported
	}
	grey, flags := header.ColorModel == color.GrayModel, reducedReads[shrink][1]
	if grey {
		flags = reducedReads[shrink][0]
	}
	mat, err := gocv.IMDecode(file, flags|gocv.IMReadIgnoreOrientation)
	if err != nil {
		return nil, err
	}
	defer func() { _ = mat.Close() }()
	size := image.Pt((header.Width-1)/shrink+1, (header.Height-1)/shrink+1)
	switch {
	case size != image.Pt(mat.Cols(), mat.Rows()):
		return nil, errors.New("OpenCV cannot decode it")
	case grey:
		return ToImage(mat.ToBytes(), size.X, size.Y, 1), nil
	}
	return &bgrImage{mat.ToBytes(), size}, nil
}

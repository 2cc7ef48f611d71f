//go:build opencv

package data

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

// decodePicture has OpenCV decode ordinary JPEG files, reduced as far as target allows. It would
// pass a cut-off file as half a picture, and converts CMYK by a formula of its own.
func decodePicture(file []byte, format string, header image.Config, target Preprocess) (picture, error) {
	const endOfImage = "\xff\xd9"
	if format != "jpeg" || header.ColorModel == color.CMYKModel || !bytes.HasSuffix(file, []byte(endOfImage)) {
		return decodeInGo(file, format, target)
	}
	shrink := reduction(target.windows(header.Width, header.Height))
	space, step, flags := bgrSpace, 3, reducedReads[shrink][1]
	if header.ColorModel == color.GrayModel {
		space, step, flags = greySpace, 1, reducedReads[shrink][0]
	}
	mat, err := gocv.IMDecode(file, flags|gocv.IMReadIgnoreOrientation)
	if err != nil {
		return picture{}, explainDecoding(format, err)
	}
	defer func() { _ = mat.Close() }()
	if mat.Cols() != (header.Width-1)/shrink+1 || mat.Rows() != (header.Height-1)/shrink+1 {
		return picture{}, explainDecoding(format, errors.New("OpenCV cannot decode it"))
	}
	planes := [3]plane{{mat.ToBytes(), mat.Cols() * step, step, shrink, shrink}}
	return picture{width: header.Width, height: header.Height, space: space, planes: planes}, nil
}

// reduction leaves enough pixels that our own filter, not the decoder's, shapes the result.
func reduction(x, y window) int {
	const spare = 3
	shrink := 8
	for shrink > 1 && (x.source < spare*shrink*x.resized || y.source < spare*shrink*y.resized) {
		shrink /= 2
	}
	return shrink
}

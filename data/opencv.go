//go:build opencv

package data

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/color"
	"os"
	"path/filepath"
	"strconv"
	"time"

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
		return decodeInGo(file)
	}
	shrink := reduction(target.windows(header.Width, header.Height))
	space, step, flags := bgrSpace, 3, reducedReads[shrink][1]
	if header.ColorModel == color.GrayModel {
		space, step, flags = greySpace, 1, reducedReads[shrink][0]
	}
	mat, err := gocv.IMDecode(file, flags|gocv.IMReadIgnoreOrientation)
	if err != nil {
		return picture{}, err
	}
	defer func() { _ = mat.Close() }()
	if mat.Cols() != (header.Width-1)/shrink+1 || mat.Rows() != (header.Height-1)/shrink+1 {
		return picture{}, errors.New("OpenCV cannot decode it")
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

// CheckVideo returns nil, because this build can read video.
func CheckVideo() error { return nil }

func openVideo(source string) (*gocv.VideoCapture, error) {
	if camera := cameraPattern.FindStringSubmatch(source); camera != nil {
		number, _ := strconv.Atoi(camera[1])
		return gocv.VideoCaptureDevice(number)
	}
	if !isLive(source) {
		if _, err := os.Stat(source); err != nil {
			return nil, cause(err)
		}
		var err error
		if source, err = filepath.Abs(source); err != nil { // so that it cannot be taken for an address
			return nil, err
		}
	}
	return gocv.VideoCaptureFileWithAPI(source, gocv.VideoCaptureFFmpeg)
}

func readVideo(ctx context.Context, source string, fps float64, yield func(number int, jpeg []byte) bool) error {
	video, err := openVideo(source)
	if video == nil {
		return err
	}
	defer func() { _ = video.Close() }()
	if !video.IsOpened() { // gocv's own error would repeat the address, password and all
		return errors.New("cannot open it as video")
	}
	frame := gocv.NewMat()
	defer func() { _ = frame.Close() }()

	// A file's frames are paced by its frame rate, and live ones by the clock.
	live, rate, started := isLive(source), video.Get(gocv.VideoCaptureFPS), time.Now()
	number, lastTick := 0, -1
	for ; ctx.Err() == nil && video.Read(&frame) && !frame.Empty(); number++ {
		seconds := time.Since(started).Seconds()
		if !live && rate > 0 {
			seconds = (float64(number) + 0.5) / rate
		}
		if fps > 0 && int(seconds*fps) == lastTick {
			continue
		}
		lastTick = int(seconds * fps)
		encoded, err := gocv.IMEncode(gocv.JPEGFileExt, frame)
		if err != nil {
			return err
		}
		jpeg := bytes.Clone(encoded.GetBytes())
		encoded.Close()
		if !yield(number, jpeg) {
			return nil
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case number == 0:
		return errors.New("it has no frame that can be decoded")
	case live:
		return errors.New("the stream broke off")
	}
	return nil
}

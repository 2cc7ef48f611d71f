//go:build opencv

package video

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"gocv.io/x/gocv"
)

// CheckBuild returns nil, because this build can read video.
func CheckBuild() error { return nil }

func open(source string) (*gocv.VideoCapture, error) {
	if camera := cameraPattern.FindStringSubmatch(source); camera != nil {
		number, _ := strconv.Atoi(camera[1])
		return gocv.VideoCaptureDevice(number)
	}
	if !isLive(source) {
		if _, err := os.Stat(source); err != nil {
			return nil, errors.Unwrap(err)
		}
		var err error
		if source, err = filepath.Abs(source); err != nil { // so that it cannot be taken for an address
			return nil, err
		}
	}
	return gocv.VideoCaptureFileWithAPI(source, gocv.VideoCaptureFFmpeg)
}

func readFrames(ctx context.Context, source string, fps float64, yield func(number int, jpeg []byte) bool) error {
	capture, err := open(source)
	if capture == nil {
		return err
	}
	defer func() { _ = capture.Close() }()
	if !capture.IsOpened() { // gocv's own error would repeat the address, password and all
		return errors.New("cannot open it as video")
	}
	frame := gocv.NewMat()
	defer func() { _ = frame.Close() }()

	// A file's frames are paced by its frame rate, and live ones by the clock.
	live, rate, started := isLive(source), capture.Get(gocv.VideoCaptureFPS), time.Now()
	number, lastTick := 0, -1
	for ; ctx.Err() == nil && capture.Read(&frame) && !frame.Empty(); number++ {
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

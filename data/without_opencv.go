//go:build !opencv

package data

import (
	"context"
	"errors"
	"image"
)

func decodePicture(file []byte, format string, _ image.Config, target Preprocess) (picture, error) {
	return decodeInGo(file, format, target)
}

func readVideo(context.Context, string, float64, func(number int, jpeg []byte) bool) error {
	return CheckVideo()
}

// CheckVideo returns nil if this build can read video, or else an error with the command for one that can.
func CheckVideo() error {
	return errors.New("this build cannot read video; install OpenCV 4 and build with:\n  " +
		"go install -tags opencv,gocv_specific_modules,gocv_videoio github.com/cnn/cnn/cmd/cnn@latest")
}

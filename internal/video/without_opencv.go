//go:build !opencv

package video

import (
	"context"
	"errors"
)

func readFrames(context.Context, string, float64, func(number int, jpeg []byte) bool) error {
	return CheckBuild()
}

// CheckBuild returns nil if this build can read video, or else an error with the command for one that can.
func CheckBuild() error {
	return errors.New("this build cannot read video; install OpenCV 4 and build with:\n  " +
		"go install -tags opencv,gocv_specific_modules,gocv_videoio github.com/cnn/cnn/cmd/cnn@latest")
}

//go:build !opencv

package video

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestVideoGivesTheBuildCommandAndNoPassword(t *testing.T) {
	var errs []error
	for frame, err := range Frames(t.Context(), "rtsp://admin:se@cret@camera.invalid/live?token=secret", 1) {
		expect.Equal(t, "name", frame.Name, "rtsp://camera.invalid/live")
		errs = append(errs, err)
	}
	expect.Mentions(t, errs, "[rtsp://camera.invalid/live: ", "go install -tags opencv")
}

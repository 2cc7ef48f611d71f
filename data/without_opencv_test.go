//go:build !opencv

package data

import "testing"

func TestVideoGivesTheBuildCommandAndNoPassword(t *testing.T) {
	var errs []error
	for frame, err := range Frames(t.Context(), "rtsp://admin:se@cret@camera.invalid/live?token=secret", 1) {
		equal(t, "name", frame.Name, "rtsp://camera.invalid/live")
		errs = append(errs, err)
	}
	mentions(t, errs, "[rtsp://camera.invalid/live: ", "go install -tags opencv")
}

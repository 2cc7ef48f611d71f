package video

import (
	"testing"

	"github.com/cnn/cnn/internal/expect"
)

func TestIsVideo(t *testing.T) {
	for source, want := range map[string]bool{
		"clip.MP4": true, "rtsp://camera.invalid/live": true, "camera:0": true, "/dev/video2": true, "cat.jpg": false, "camera": false,
	} {
		expect.Equal(t, source, IsSource(source), want)
	}
}

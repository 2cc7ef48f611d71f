package data

import "testing"

func TestIsVideo(t *testing.T) {
	for source, want := range map[string]bool{
		"clip.MP4": true, "rtsp://camera.invalid/live": true, "camera:0": true, "/dev/video2": true, "cat.jpg": false, "camera": false,
	} {
		equal(t, source, IsVideo(source), want)
	}
}

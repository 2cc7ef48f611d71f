// Package video reads the frames of video files, streams and cameras, in builds with the opencv tag.
package video

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Frame is one picture of a video.
type Frame struct {
	Name string // the source, without any password, and the frame's number: clip.mp4#30
	JPEG []byte
}

var (
	videoExtensions = strings.Fields(".mp4 .m4v .mov .avi .mkv .webm .mpg .mpeg .ts .wmv .flv .mjpeg .mjpg")
	cameraPattern   = regexp.MustCompile(`^(?:camera:|/dev/video)(\d{1,3})$`)
	streamPattern   = regexp.MustCompile(`^(?i:rtsps?)://`)
	streamSecrets   = regexp.MustCompile(`(://).*@|\?.*`)
)

// IsSource reports whether source names a video file, a stream (rtsp://...) or a camera (camera:0, /dev/video0).
func IsSource(source string) bool {
	return isLive(source) || slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(source)))
}

func isLive(source string) bool {
	return cameraPattern.MatchString(source) || streamPattern.MatchString(source)
}

// Frames yields fps frames for each second of a video, or every frame if fps is 0. A file is read
// as fast as its frames are taken. Without the opencv build tag, Frames yields only an error that
// gives the build command.
func Frames(ctx context.Context, source string, fps float64) iter.Seq2[Frame, error] {
	name := source
	if streamPattern.MatchString(source) {
		name = streamSecrets.ReplaceAllString(source, "$1")
	}
	return func(yield func(Frame, error) bool) {
		err := readFrames(ctx, source, fps, func(number int, jpeg []byte) bool {
			return yield(Frame{Name: fmt.Sprintf("%s#%d", name, number), JPEG: jpeg}, nil)
		})
		if err != nil {
			yield(Frame{Name: name}, fmt.Errorf("%s: %w", name, err))
		}
	}
}

//go:build opencv

package video

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"path/filepath"
	"testing"

	"gocv.io/x/gocv"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/internal/imaging"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFramesOfAVideoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clip.avi")
	writer := must(gocv.VideoWriterFile(path, "MJPG", 10, 64, 48, true))
	for number := range 30 {
		frame := must(gocv.ImageToMatRGB(datatest.Scene(number, 64, 48)))
		expect.NoError(t, writer.Write(frame))
		expect.NoError(t, frame.Close())
	}
	expect.NoError(t, writer.Close())

	for fps, every := range map[float64]int{0: 1, 2: 5, 0.5: 20, 60: 1} {
		number := 0
		for frame, err := range Frames(t.Context(), path, fps) {
			expect.NoError(t, err)
			expect.Equal(t, "name", frame.Name, fmt.Sprint(path, "#", number))
			expect.Within(t, frame.Name, thumbnail(must(jpeg.Decode(bytes.NewReader(frame.JPEG)))), thumbnail(datatest.Scene(number, 64, 48)), 0.05*255)
			number += every
		}
		expect.Equal(t, fmt.Sprint("frames at ", fps), number/every, (30+every-1)/every)
	}
}

func TestVideosThatCannotBeReadSayWhy(t *testing.T) {
	for path, why := range map[string]string{
		filepath.Join(t.TempDir(), "gone.mp4"):             "no such file",
		datatest.WriteFile(t, "text.mp4", []byte("hello")): "cannot open it as video",
	} {
		var errs []error
		for _, err := range Frames(t.Context(), path, 1) {
			errs = append(errs, err)
		}
		expect.Mentions(t, errs, path, why)
	}
}

func thumbnail(img image.Image) (pixels []uint8) {
	err := imaging.ViewImage(img, imaging.FullSize, func(pic *imaging.Picture) { pixels = new(imaging.Resizer).Scale(pic, 8, 8, 3) })
	return must(pixels, err)
}

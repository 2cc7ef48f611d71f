//go:build opencv

package data

import (
	"fmt"
	"path/filepath"
	"testing"

	"gocv.io/x/gocv"
)

func TestReducedDecodingAgreesWithGo(t *testing.T) {
	file := jpegOf(scene(1, 803, 597))
	for side, shrink := range map[int]int{300: 1, 90: 2, 40: 4, 16: 8} {
		for _, fit := range []Fit{Squash, Crop, Pad} {
			p := Preprocess{Height: side, Width: side, Channels: 3, Fit: fit, Range: 255}
			if fit == Squash {
				check(t, viewFile(file, p, func(pic *picture) { equal(t, "reduction", pic.planes[0].shrinkX, shrink) }))
			}
			got, want, pic := make([]float32, p.Len()), make([]uint8, p.Len()), must(decodeInGo(file, "jpeg", Preprocess{}))
			check(t, p.FromBytes(got, file))
			new(resizer).fit(want, &pic, p)
			within(t, fmt.Sprint(side, fit), got, tensorOf(p, toImage(want, side, side, 3)), 4)
		}
	}
}

func TestFramesOfAVideoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "clip.avi")
	writer := must(gocv.VideoWriterFile(path, "MJPG", 10, 64, 48, true))
	for number := range 30 {
		frame := must(gocv.ImageToMatRGB(scene(number, 64, 48)))
		check(t, writer.Write(frame))
		check(t, frame.Close())
	}
	check(t, writer.Close())

	for fps, every := range map[float64]int{0: 1, 2: 5, 0.5: 20, 60: 1} {
		number := 0
		for frame, err := range Frames(t.Context(), path, fps) {
			check(t, err)
			equal(t, "name", frame.Name, fmt.Sprint(path, "#", number))
			within(t, frame.Name, tensorOf(tiny, must(Decode(frame.JPEG))), tensorOf(tiny, scene(number, 64, 48)), 0.05)
			number += every
		}
		equal(t, fmt.Sprint("frames at ", fps), number/every, (30+every-1)/every)
	}
}

func TestVideosThatCannotBeReadSayWhy(t *testing.T) {
	for path, why := range map[string]string{
		filepath.Join(t.TempDir(), "gone.mp4"):    "no such file",
		writeFile(t, "text.mp4", []byte("hello")): "cannot open it as video",
	} {
		var errs []error
		for _, err := range Frames(t.Context(), path, 1) {
			errs = append(errs, err)
		}
		mentions(t, errs, path, why)
	}
}

package data

import (
	"fmt"
	"image"
	"image/color"
	"slices"
	"testing"

	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
)

func TestOneRareClassInColourMakesTheSetColour(t *testing.T) {
	red := image.NewRGBA(image.Rect(0, 0, 1, 1))
	red.Set(0, 0, color.RGBA{R: 200, A: 255})
	images := append(slices.Repeat([]image.Image{image.NewGray(red.Rect)}, 20_000), red)
	set, err := FromImages(images, append(slices.Repeat([]string{"sound"}, 20_000), "rusty"))
	if err != nil {
		t.Fatal(err)
	}
	if profile := set.Profile(); profile.Grey || len(profile.Mean) != 3 {
		t.Errorf("the profile is %+v; the rare class differs only by its colour", profile)
	}
}

func TestOnlyMarksOnBlackAreLightOnDark(t *testing.T) {
	for background, want := range map[uint8]bool{0: true, 60: false, 255: false} {
		img := datatest.Plain(color.Gray{background}, 9, 9)
		img.Set(4, 4, color.Gray{128})
		expect.Equal(t, fmt.Sprint("on ", background), must(FromImages([]image.Image{img}, []string{"a"})).Profile().LightOnDark, want)
	}
}

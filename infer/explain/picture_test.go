package explain

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/imaging"
)

func TestASixteenBitFrameIsDrawnInTheModelsRangeOrElseItsOwn(t *testing.T) {
	thermal := image.NewGray16(image.Rect(0, 0, 8, 8))
	for i := range 64 {
		thermal.SetGray16(i%8, i/8, color.Gray16{uint16(51200 + i/32*80)})
	}
	var file bytes.Buffer
	if err := png.Encode(&file, thermal); err != nil {
		t.Fatal(err)
	}
	for stored, want := range map[data.Range16][2]uint8{{Black: 51200, White: 51455}: {0, 80}, {}: {25, 228}} {
		frame, err := Frame(file.Bytes(), data.Preprocess{Range16: stored}, 8)
		if err != nil {
			t.Fatal(err)
		}
		pixels := imaging.Pixels(frame)
		if got := [2]uint8{pixels[0], pixels[4*63]}; got != want {
			t.Errorf("in the range %v, the two halves are %v, want %v", stored, got, want)
		}
	}
}

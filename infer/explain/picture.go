package explain

import (
	"image"
	"image/color"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/imaging"
)

// Frame draws the part of an image file that a network is shown, with a longer side of so many
// pixels. A picture that the network sees squashed keeps its own proportions. A 16-bit
// picture that pre has no range for is drawn in its own.
func Frame(file []byte, pre data.Preprocess, side int) (image.Image, error) {
	if frame, err := frameIn(pre.Range16, file, pre, side); err == nil {
		return frame, nil
	}
	alone, err := data.New([]data.Example{{Class: "any", Read: func() ([]byte, error) { return file, nil }}})
	if err != nil {
		return nil, err
	}
	return frameIn(alone.Range16(), file, pre, side)
}

func frameIn(range16 data.Range16, file []byte, pre data.Preprocess, side int) (frame image.Image, err error) {
	if err := (data.Preprocess{Height: side, Width: side, Channels: 3, Fit: pre.Fit, CropFraction: pre.CropFraction}).Validate(); err != nil {
		return nil, err
	}
	target := imaging.Target{
		Width: side, Height: side, Channels: 3, Fit: imaging.Fit(pre.Fit), CropFraction: pre.CropFraction,
		Filter: imaging.Filter(data.Bicubic), Range16: imaging.Range16(range16),
	}
	err = imaging.View(file, target, func(pic *imaging.Picture) {
		width, height := pic.Size()
		if pre.Fit == data.Crop || pre.Fit == data.Pad {
			width, height = pre.Width, pre.Height
		}
		longer := max(width, height)
		target.Width, target.Height = max(width*side/longer, 1), max(height*side/longer, 1)
		pixels := make([]uint8, target.Len())
		new(imaging.Resizer).Fit(pixels, pic, target)
		frame = imaging.ToImage(pixels, target.Width, target.Height, target.Channels)
	})
	return frame, err
}

// Over lays the heat over a [Frame], which turns grey: blue where it is cold, through yellow to red.
func (h Heat) Over(frame image.Image) image.Image {
	stops := []color.RGBA{
		{20, 20, 110, 255}, {30, 110, 220, 255}, {40, 210, 170, 255},
		{250, 220, 40, 255}, {250, 120, 20, 255}, {220, 20, 20, 255},
	}
	ramp := image.NewRGBA(image.Rect(0, 0, len(stops), 1))
	for i, stop := range stops {
		ramp.SetRGBA(i, 0, stop)
	}
	colours := image.NewRGBA(image.Rect(0, 0, 256, 1))
	draw.BiLinear.Scale(colours, colours.Rect, ramp, ramp.Rect, draw.Src, nil)

	bounds := frame.Bounds()
	coarse, levels := image.NewGray(image.Rect(0, 0, h.Width, h.Height)), image.NewGray(bounds)
	for i, value := range h.Values {
		coarse.Pix[i] = uint8(255*value + 0.5)
	}
	draw.CatmullRom.Scale(levels, bounds, coarse, coarse.Rect, draw.Src, nil)

	grey, result := image.NewGray(bounds), image.NewRGBA(bounds)
	draw.Draw(grey, bounds, frame, bounds.Min, draw.Src)
	for i, level := range levels.Pix {
		for c, tint := range colours.Pix[4*int(level):][:3] {
			result.Pix[4*i+c] = uint8((int(tint) + int(grey.Pix[i])) / 2)
		}
		result.Pix[4*i+3] = 255
	}
	return result
}

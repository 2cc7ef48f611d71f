package explain

import (
	"image"
	"image/color"

	"golang.org/x/image/draw"

	"github.com/cnn/cnn/data"
)

// Frame draws the part of an image file that a network is shown, with a longer side of so many
// pixels. A picture that the network sees squashed keeps its own proportions. A 16-bit
// picture that pre has no range for is drawn in its own.
func Frame(file []byte, pre data.Preprocess, side int) (image.Image, error) {
	picture, err := data.Decode(file)
	if err != nil {
		return nil, err
	}
	size := picture.Bounds().Size()
	if pre.Fit == data.Crop || pre.Fit == data.Pad {
		size = image.Pt(pre.Width, pre.Height)
	}
	size = size.Mul(side).Div(max(size.X, size.Y))
	view := data.Preprocess{
		Height: max(size.Y, 1), Width: max(size.X, 1), Channels: 3, Fit: pre.Fit, CropFraction: pre.CropFraction, Filter: data.Bicubic,
		Range16: pre.Range16,
	}
	pixels := make([]float32, view.Len())
	if view.FromImage(pixels, picture) == nil {
		return view.ToImage(pixels), nil
	}
	alone, err := data.FromImages([]image.Image{picture}, []string{"any"})
	if err != nil {
		return nil, err
	}
	view.Range16 = alone.Range16()
	if err := view.FromImage(pixels, picture); err != nil {
		return nil, err
	}
	return view.ToImage(pixels), nil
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

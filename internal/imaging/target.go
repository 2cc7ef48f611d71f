package imaging

import (
	"cmp"
	"math"

	"github.com/cnn/cnn/internal/limit"
)

// Fit says how a picture of another shape is brought to a target's size. The zero value is Squash.
type Fit string

// The ways to fit.
const (
	Squash Fit = "squash" // change the proportions
	Crop   Fit = "crop"   // cut the middle out
	Pad    Fit = "pad"    // add black bars
)

// Target describes the bytes that a picture is to become: grey or RGB, [Height,Width,Channels].
type Target struct {
	Height, Width, Channels int

	Fit          Fit
	CropFraction float64 // the share of the side that Crop keeps; 1 if zero
	Filter       Filter
	LightOnDark  bool // invert a picture of dark marks on a light background

	// Range16 reduces a 16-bit picture to 8 bits. If it is zero the picture keeps its top byte, and one
	// whose content that would lose is refused, unless its values lie in AllowNarrow.
	Range16, AllowNarrow Range16
}

// FullSize asks a decoder for every pixel.
var FullSize = Target{Width: limit.ImageSide, Height: limit.ImageSide, Range16: AnyRange}

// Len is the number of bytes.
func (t Target) Len() int { return t.Height * t.Width * t.Channels }

// windows says how a width x height picture is resized along each axis, and which part is kept.
// Crop rounds as torchvision's Resize and CenterCrop do.
func (t Target) windows(width, height int) (x, y window) {
	x = window{source: width, resized: t.Width, count: t.Width}
	y = window{source: height, resized: t.Height, count: t.Height}
	switch t.Fit {
	case Crop:
		fraction := cmp.Or(t.CropFraction, 1)
		x.resized, y.resized = int(float64(t.Width)/fraction), int(float64(t.Height)/fraction)
		if width*y.resized > height*x.resized {
			x.resized = width * y.resized / height
		} else {
			y.resized = height * x.resized / width
		}
		x.first = int(math.RoundToEven(float64(x.resized-x.count) / 2))
		y.first = int(math.RoundToEven(float64(y.resized-y.count) / 2))
	case Pad:
		if width*t.Height > height*t.Width {
			y.resized = max(1, (height*t.Width+width/2)/width)
		} else {
			x.resized = max(1, (width*t.Height+height/2)/height)
		}
		x.count, y.count = x.resized, y.resized
	}
	return x, y
}

// reduction is the factor, 1, 2, 4 or 8, by which a decoder may shrink a width x height picture. With
// only one sample for each resized pixel, the decoder's box filter would change a tenth of the doubtful
// answers. Two cost little, but the step from 1/8 to 1/4 nearly doubles the time, so there fewer will do.
func (t Target) reduction(width, height int) int {
	x, y := t.windows(width, height)
	switch shrinks := min(float64(x.source)/float64(x.resized), float64(y.source)/float64(y.resized)); {
	case shrinks >= 8*1.4:
		return 8
	case shrinks >= 4*2:
		return 4
	case shrinks >= 2*2:
		return 2
	}
	return 1
}

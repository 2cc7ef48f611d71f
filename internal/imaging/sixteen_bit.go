package imaging

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"
)

// Range16 says which values of a 16-bit picture become black and white. Cameras and scanners often
// use so little of the scale that the top byte alone holds nothing. 8-bit pictures are not affected.
type Range16 struct {
	Black, White uint16
}

// WholeScale keeps the top byte of each value.
var WholeScale = Range16{0, math.MaxUint16}

// narrowSpan is the span below which the top byte has too few levels, 16, to show a picture.
const narrowSpan = 1 << 12

// AroundLevel is the values that a picture may have if its top bytes are all but flat, at this level.
func AroundLevel(level uint16) Range16 { return Range16{level, level}.widened(narrowSpan) }

func (r Range16) String() string { return fmt.Sprintf("%d to %d", r.Black, r.White) }

// span is negative for a range that holds no value.
func (r Range16) span() int { return int(r.White) - int(r.Black) }

func (r Range16) union(other Range16) Range16 {
	return Range16{min(r.Black, other.Black), max(r.White, other.White)}
}

func (r Range16) widened(by int) Range16 {
	return Range16{uint16(max(int(r.Black)-by, 0)), uint16(min(int(r.White)+by, math.MaxUint16))}
}

func (r Range16) holds(other Range16) bool { return r.union(other) == r }

// Suits reports whether pictures that need the other range keep their extremes and their detail in this one.
func (r Range16) Suits(other Range16) bool {
	return r.holds(other.widened(-other.span()/(rangeMargin+2))) && r.span() <= 2*other.span()
}

func (r Range16) level(value uint16) uint8 {
	return clampByte((int(value) - int(r.Black)) * 256 / (r.span() + 1))
}

// IsSixteenBit reports whether a colour model has 16 bits a sample.
func IsSixteenBit(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// samples16 holds a 16-bit picture's big-endian values: grey, or RGB and alpha that is not premultiplied.
type samples16 struct {
	pix                   []uint8
	width, height, stride int
	colours, step         int // step is in bytes
}

// newSamples16 shares the pixels of a 16-bit image if it can.
func newSamples16(img image.Image) samples16 {
	size := img.Bounds().Size()
	switch img := img.(type) {
	case *image.Gray16:
		return samples16{img.Pix, size.X, size.Y, img.Stride, 1, 2}
	case *image.NRGBA64:
		return samples16{img.Pix, size.X, size.Y, img.Stride, 3, 8}
	case *image.RGBA64:
		if img.Opaque() {
			return samples16{img.Pix, size.X, size.Y, img.Stride, 3, 8}
		}
	}
	plain := image.NewNRGBA64(img.Bounds())
	draw.Draw(plain, plain.Rect, img, plain.Rect.Min, draw.Src)
	return newSamples16(plain)
}

func (s *samples16) at(x, y, channel int) uint16 {
	i := y*s.stride + x*s.step + 2*channel
	return uint16(s.pix[i])<<8 | uint16(s.pix[i+1])
}

// each visits the values of all pixels that are not wholly transparent.
func (s *samples16) each(visit func(x, y, channel int, value uint16)) {
	for y := range s.height {
		for x := range s.width {
			if s.colours == 3 && s.at(x, y, 3) == 0 {
				continue
			}
			for c := range s.colours {
				visit(x, y, c, s.at(x, y, c))
			}
		}
	}
}

// reduced is the picture in 8 bits.
func (s *samples16) reduced(r Range16) image.Image {
	bounds := image.Rect(0, 0, s.width, s.height)
	if s.colours == 1 {
		grey := image.NewGray(bounds)
		s.each(func(x, y, _ int, value uint16) { grey.Pix[y*grey.Stride+x] = r.level(value) })
		return grey
	}
	img := image.NewNRGBA(bounds)
	s.each(func(x, y, c int, value uint16) {
		pixel := img.Pix[y*img.Stride+4*x:]
		pixel[c], pixel[3] = r.level(value), uint8(s.at(x, y, 3)>>8)
	})
	return img
}

// mostlyOutside reports whether most values that a sensor measured lie outside r.
func (s *samples16) mostlyOutside(r Range16) bool {
	balance := 0
	s.each(func(_, _, _ int, value uint16) {
		if r.holds(Range16{value, value}) {
			balance--
		} else if !isStuck(value) {
			balance++
		}
	})
	return balance > 0
}

// upright is the picture turned and laid over white, as an [*image.Gray16] or an [*image.RGBA64].
func (s *samples16) upright(orient orientation) image.Image {
	bounds := image.Rect(0, 0, s.width, s.height)
	if orient.transposed {
		bounds = image.Rect(0, 0, s.height, s.width)
	}
	var img draw.RGBA64Image
	if s.colours == 1 {
		img = image.NewGray16(bounds)
	} else {
		img = image.NewRGBA64(bounds)
	}
	for i := range s.width * s.height {
		x, y := i%s.width, i/s.width
		overWhite := func(channel int) uint16 {
			if s.colours == 1 {
				return s.at(x, y, 0)
			}
			return ^uint16(uint32(^s.at(x, y, channel)) * uint32(s.at(x, y, 3)) / math.MaxUint16)
		}
		pixel := color.RGBA64{overWhite(0), overWhite(1), overWhite(2), math.MaxUint16}
		if orient.mirrorX {
			x = s.width - 1 - x
		}
		if orient.mirrorY {
			y = s.height - 1 - y
		}
		if orient.transposed {
			x, y = y, x
		}
		img.SetRGBA64(x, y, pixel)
	}
	return img
}

// pictureFor is [newPicture] with a 16-bit image reduced by the target's range. It refuses one that would come
// out all but blank, since a network would give that a confident answer all the same.
func pictureFor(img image.Image, target Target) (Picture, error) {
	if !IsSixteenBit(img.ColorModel()) {
		return newPicture(img), nil
	}
	samples := newSamples16(img)
	switch r := target.Range16; r {
	case WholeScale:
	case Range16{}:
		if used := samples.extent(); used.narrow() && !target.AllowNarrow.holds(used.values()) {
			return Picture{}, fmt.Errorf("its 16-bit values lie in the range %v of 0 to 65535, and the model has no range for such pictures; "+
				"stretch them to the whole scale, or train or fine-tune a model on them", used.values())
		}
	default:
		if samples.mostlyOutside(r.widened(r.span())) {
			return Picture{}, fmt.Errorf("its 16-bit values lie in the range %v, far from the model's range of %v; "+
				"check the camera's settings, or fine-tune the model on such pictures", samples.extent().values(), r)
		}
		img = samples.reduced(r)
	}
	pic := newPicture(img)
	pic.sixteenBit = &samples
	return pic, nil
}

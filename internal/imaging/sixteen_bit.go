package imaging

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"math"

	"github.com/cnn/cnn/internal/imaging/tiff"
)

// Range16 says which values of a 16-bit picture become black and white. Cameras and scanners often
// use so little of the scale that the top byte alone holds nothing. It serves floating-point, signed and 32-bit
// samples too. 8-bit pictures are not affected.
type Range16 struct {
	Black, White float64
}

// WholeScale keeps the top byte of each value.
var WholeScale = Range16{0, math.MaxUint16}

// AnyRange refuses no picture, for those who want its samples and not a network's input.
var AnyRange = Range16{math.Inf(-1), math.Inf(1)}

const (
	fewestLevels = 16                     // that show a picture
	narrowSpan   = 1 << 16 / fewestLevels // below it, the top byte has too few
)

// AroundLevel is the values that a picture may have if its top bytes are all but flat, at this level.
func AroundLevel(level uint16) Range16 {
	return Range16{float64(level), float64(level)}.widened(narrowSpan)
}

func (r Range16) String() string { return fmt.Sprintf("%.7g to %.7g", r.Black, r.White) }

// span is negative for a range that holds no value.
func (r Range16) span() float64 { return r.White - r.Black }

func (r Range16) union(other Range16) Range16 {
	return Range16{min(r.Black, other.Black), max(r.White, other.White)}
}

func (r Range16) widened(by float64) Range16 { return Range16{r.Black - by, r.White + by} }

func (r Range16) holds(other Range16) bool { return r.Black <= other.Black && other.White <= r.White }

// Suits reports whether pictures that need the other range keep their extremes and their detail in this one.
func (r Range16) Suits(other Range16) bool {
	return r.holds(other.widened(-other.span()/(rangeMargin+2))) && r.span() <= 2*other.span()
}

// ofIntegers gives the last integer a step of its own.
func (r Range16) ofIntegers() Range16 { return Range16{r.Black, r.White + 1} }

// level divides the range into 256 equal steps. NaN is black.
func (r Range16) level(value float64) uint8 {
	switch level := (value - r.Black) * 256 / r.span(); {
	case level >= math.MaxUint8:
		return math.MaxUint8
	case level > 0:
		return uint8(level)
	}
	return 0
}

// IsSixteenBit reports whether a colour model has 16 bits a sample, or stands for more.
func IsSixteenBit(model color.Model) bool {
	return model == color.Gray16Model || model == color.RGBA64Model || model == color.NRGBA64Model
}

// samples16 holds a 16-bit picture's big-endian values: grey, or RGB and alpha that is not premultiplied.
type samples16 struct {
	pix                   []uint8
	width, height, stride int
	colours, step         int         // step is in bytes
	floats                *tiff.Float // in place of pix, for measurements of other types
}

// newSamples16 shares the pixels of a 16-bit image if it can.
func newSamples16(img image.Image) samples16 {
	size := img.Bounds().Size()
	switch img := img.(type) {
	case *tiff.Float:
		return samples16{width: size.X, height: size.Y, colours: img.Colours, floats: img}
	case *image.Gray16:
		return samples16{img.Pix, size.X, size.Y, img.Stride, 1, 2, nil}
	case *image.NRGBA64:
		return samples16{img.Pix, size.X, size.Y, img.Stride, 3, 8, nil}
	case *image.RGBA64:
		if img.Opaque() {
			return samples16{img.Pix, size.X, size.Y, img.Stride, 3, 8, nil}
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

func (s *samples16) value(x, y, channel int) float64 {
	if s.floats != nil {
		return float64(s.floats.Samples[(y*s.width+x)*s.colours+channel])
	}
	return float64(s.at(x, y, channel))
}

func (s *samples16) hasAlpha() bool {
	return s.floats == nil && s.colours == 3 || s.floats != nil && s.floats.Alpha != nil
}

// alpha is for a picture that has it.
func (s *samples16) alpha(x, y int) uint16 {
	if s.floats != nil {
		return 0x101 * uint16(s.floats.Alpha[y*s.width+x])
	}
	return s.at(x, y, 3)
}

// each visits the values of all pixels that are not wholly transparent.
func (s *samples16) each(visit func(x, y, channel int, value float64)) {
	hasAlpha := s.hasAlpha()
	for y := range s.height {
		for x := range s.width {
			if hasAlpha && s.alpha(x, y) == 0 {
				continue
			}
			for c := range s.colours {
				visit(x, y, c, s.value(x, y, c))
			}
		}
	}
}

// reduced is the picture in 8 bits.
func (s *samples16) reduced(r Range16) image.Image {
	bounds := image.Rect(0, 0, s.width, s.height)
	if s.floats == nil {
		r = r.ofIntegers()
	}
	if s.colours == 1 && !s.hasAlpha() {
		grey := image.NewGray(bounds)
		s.each(func(x, y, _ int, value float64) { grey.Pix[y*grey.Stride+x] = r.level(value) })
		return grey
	}
	img := image.NewNRGBA(bounds)
	s.each(func(x, y, c int, value float64) {
		pixel := img.Pix[y*img.Stride+4*x:]
		for ; c < 3; c += s.colours { // Grey fills all three.
			pixel[c] = r.level(value)
		}
		if pixel[3] = math.MaxUint8; s.hasAlpha() {
			pixel[3] = uint8(s.alpha(x, y) >> 8)
		}
	})
	return img
}

// mostlyOutside reports whether most values that a sensor measured lie outside r.
func (s *samples16) mostlyOutside(r Range16) bool {
	balance := 0
	s.each(func(_, _, _ int, value float64) {
		if r.holds(Range16{value, value}) {
			balance--
		} else if !isStuck(value) && !math.IsNaN(value) {
			balance++
		}
	})
	return balance > 0
}

// upright is the picture turned and laid over white, as an [*image.Gray16] or an [*image.RGBA64].
func (s *samples16) upright(orient orientation) image.Image {
	if s.floats != nil {
		return s.uprightFloats(orient)
	}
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
		x, y = orient.place(x, y, s.width, s.height)
		img.SetRGBA64(x, y, pixel)
	}
	return img
}

// pictureFor is [newPicture] with a 16-bit image reduced by the target's range.
func pictureFor(img image.Image, target Target) (_ Picture, err error) {
	if !IsSixteenBit(img.ColorModel()) {
		return newPicture(img), nil
	}
	samples, r := newSamples16(img), target.Range16
	if samples.floats != nil {
		r, err = samples.floatRange(r)
	} else {
		err = samples.check(target)
	}
	if err != nil {
		return Picture{}, err
	}
	if samples.floats != nil || r.stretches() {
		img = samples.reduced(r)
	}
	pic := newPicture(img)
	pic.sixteenBit = &samples
	return pic, nil
}

// stretches reports whether r does anything to a 16-bit value but keep its top byte.
func (r Range16) stretches() bool { return r != WholeScale && r != AnyRange && r != Range16{} }

// check refuses a picture that would come out all but blank, since a network would give that a confident answer all the same.
func (s *samples16) check(target Target) error {
	switch r := target.Range16; {
	case r == Range16{}:
		if used := s.extent(); used.narrow() && !target.AllowNarrow.holds(used.values()) {
			return fmt.Errorf("its 16-bit values lie in the range %v of 0 to 65535, and the model has no range for such pictures; "+
				"stretch them to the whole scale, or train or fine-tune a model on them", used.values())
		}
	case r.stretches() && s.mostlyOutside(r.widened(r.span())):
		return errFarFrom(r, s.extent())
	}
	return nil
}

func errFarFrom(model Range16, used Extent) error {
	return fmt.Errorf("its values lie in the range %v, far from the model's range of %v; "+
		"check the camera's settings, or fine-tune the model on such pictures", used.values(), model)
}

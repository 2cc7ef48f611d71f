package data

import (
	"fmt"
	"image"
	"math"
	"slices"
	"sync"

	"github.com/cnn/cnn/internal/dataset"
	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
)

// Fit says how a picture of another shape is brought to the network's size.
type Fit string

// The ways to fit.
const (
	Squash Fit = "squash" // keep the whole frame, and change its proportions
	Crop   Fit = "crop"   // keep the proportions, and cut the middle out
	Pad    Fit = "pad"    // keep the frame and its proportions, between black bars
)

// Filter is an anti-aliased resampling filter, as Pillow defines it.
type Filter string

// The filters.
const (
	Bilinear Filter = "bilinear"
	Bicubic  Filter = "bicubic"
)

// Preprocess turns a picture into a network's input. After resizing, a pixel of channel c becomes
//
//	(pixel/255*Range - Mean[c]) / Std[c]
//
// Only Height, Width and Channels are required. Its methods are safe for concurrent use.
type Preprocess struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"` // 1 or 3

	Fit          Fit     `json:"fit,omitempty"`           // Squash if empty
	CropFraction float64 `json:"crop_fraction,omitempty"` // the share of the side that Crop keeps (timm's crop_pct); 1 if zero
	Filter       Filter  `json:"filter,omitempty"`        // Bilinear if empty

	BGR   bool      `json:"bgr,omitempty"`   // blue comes first
	Range float32   `json:"range,omitempty"` // the value of white before Mean and Std; 1 if zero
	Mean  []float32 `json:"mean,omitempty"`  // none, one for all channels, or one each in the tensor's order
	Std   []float32 `json:"std,omitempty"`   // like Mean

	// LightOnDark says that the network knows light marks on a black ground. A picture of dark
	// marks on light paper is then turned into its negative.
	LightOnDark bool `json:"light_on_dark,omitempty"`

	// Range16 reduces 16-bit pictures to 8 bits, before all else; [Set.Range16] measures it. If it is
	// zero they keep their top byte, and one whose content that would lose is an error.
	Range16 Range16 `json:"range16,omitzero"`
}

// Len is the number of values in one image's tensor.
func (p Preprocess) Len() int { return p.Height * p.Width * p.Channels }

// Validate reports the first setting that is out of range.
func (p Preprocess) Validate() error {
	finite := func(v float32) bool { return math.Abs(float64(v)) <= math.MaxFloat32 }
	notFinite := func(v float32) bool { return !finite(v) }
	notPositive := func(v float32) bool { return v <= 0 || !finite(v) }
	perChannel := func(v []float32) bool { return len(v) <= 1 || len(v) == p.Channels }
	switch {
	case min(p.Height, p.Width) < 1 || max(p.Height, p.Width) > limit.InputSide:
		return fmt.Errorf("image size %dx%d: each side must be between 1 and %d", p.Height, p.Width, limit.InputSide)
	case p.Channels != 1 && p.Channels != 3:
		return fmt.Errorf("images have 1 or 3 channels, not %d", p.Channels)
	case !slices.Contains([]Fit{"", Squash, Crop, Pad}, p.Fit):
		return fmt.Errorf("unknown fit %q; use squash, crop or pad", p.Fit)
	case !slices.Contains([]Filter{"", Bilinear, Bicubic}, p.Filter):
		return fmt.Errorf("unknown filter %q; use bilinear or bicubic", p.Filter)
	case p.CropFraction != 0 && !(p.CropFraction >= 0.1 && p.CropFraction <= 1):
		return fmt.Errorf("crop fraction %v: it must be between 0.1 and 1", p.CropFraction)
	case p.Range != 0 && notPositive(p.Range):
		return fmt.Errorf("pixel range %v: it must be above 0", p.Range)
	case p.Range16 != Range16{} && p.Range16.White <= p.Range16.Black:
		return fmt.Errorf("16-bit range %v: white must be above black", p.Range16)
	case !perChannel(p.Mean) || slices.ContainsFunc(p.Mean, notFinite):
		return fmt.Errorf("mean %v: give one number, or one for each of the %d channels", p.Mean, p.Channels)
	case !perChannel(p.Std) || slices.ContainsFunc(p.Std, notPositive):
		return fmt.Errorf("std %v: give one number above 0, or one for each of the %d channels", p.Std, p.Channels)
	}
	return nil
}

// FromBytes decodes an image file into the first Len values of dst, as [H,W,C]. Large pictures
// wait for each other, so memory is bounded however many calls are made at once.
func (p Preprocess) FromBytes(dst []float32, file []byte) error {
	return p.fromExample(dst, exampleOfFile(file))
}

// FromImage is FromBytes for a picture in memory.
func (p Preprocess) FromImage(dst []float32, img image.Image) error {
	return p.fromExample(dst, &Example{Image: img})
}

func (p Preprocess) fromExample(dst []float32, example *Example) error {
	if err := p.Validate(); err != nil {
		return err
	}
	if len(dst) < p.Len() {
		return fmt.Errorf("a %dx%dx%d image needs room for %d values, not %d", p.Height, p.Width, p.Channels, p.Len(), len(dst))
	}
	r := imageReaders.Get().(*imageReader)
	defer imageReaders.Put(r)
	pixels, err := r.read(example, p)
	if err != nil {
		return err
	}
	if s := p.scaling(); r.levels == nil || r.levels.scaling != s {
		r.levels = s.tabulate()
	}
	r.levels.apply(dst, pixels)
	return nil
}

// target is all of p but its scaling.
func (p Preprocess) target() imaging.Target {
	return imaging.Target{
		Height: p.Height, Width: p.Width, Channels: p.Channels,
		Fit: imaging.Fit(p.Fit), CropFraction: p.CropFraction, Filter: imaging.Filter(p.Filter), LightOnDark: p.LightOnDark,
		Range16: imaging.Range16(p.Range16), AllowNarrow: p.learntTopBytes(),
	}
}

// mostKeptBytes is the largest buffer for files that an imageReader keeps.
const mostKeptBytes = 16 << 20

// imageReader holds the working memory for reading one image at a time.
type imageReader struct {
	resizer      imaging.Resizer
	file, pixels []uint8
	levels       *levels // the last that were used
}

var imageReaders = sync.Pool{New: func() any { return new(imageReader) }}

// read decodes an example and returns its pixels as p sizes them, valid until r is used again.
func (r *imageReader) read(example *Example, p Preprocess) ([]uint8, error) {
	target, pixels := p.target(), r.room(p)
	fit := func(pic *imaging.Picture) { r.resizer.Fit(pixels, pic, target) }
	if example.open == nil {
		return pixels, example.view(target, fit)
	}
	file, err := dataset.ReadInto(r.file, example.open) // New memory for a photo's file would cost a good part of decoding it.
	if err != nil {
		return nil, err
	}
	if cap(file) <= mostKeptBytes {
		r.file = file
	}
	return pixels, imaging.View(file, target, fit)
}

func (r *imageReader) room(p Preprocess) []uint8 {
	r.pixels = slices.Grow(r.pixels[:0], p.Len())[:p.Len()]
	return r.pixels
}

// ToImage undoes the scaling of one image's tensor, to show the picture as the network sees it.
// It returns nil if p is not valid or the tensor is too short.
func (p Preprocess) ToImage(tensor []float32) image.Image {
	if p.Validate() != nil || len(tensor) < p.Len() {
		return nil
	}
	s := p.scaling()
	pixels := make([]uint8, p.Len())
	for i, value := range tensor[:len(pixels)] {
		c := i % p.Channels
		pixels[i-c+s.source[c]] = uint8(min(max(int((value-s.offset[c])/s.gain[c]+0.5), 0), 255))
	}
	return imaging.ToImage(pixels, p.Width, p.Height, p.Channels)
}

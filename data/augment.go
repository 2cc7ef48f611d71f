package data

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cnn/cnn/internal/limit"
)

// Augmentation is one random change to training images. However many move the picture, it is
// resampled once, and what comes into the frame is its reflection.
type Augmentation struct {
	name   string
	amount float64
	pixels bool // amount is in pixels, not a fraction of the side
}

// Flip mirrors half of the images, each one in alternate epochs.
func Flip() Augmentation { return Augmentation{name: "flip"} }

// FlipVertical turns half of the images upside down. Together with Flip, all four ways are equally likely.
func FlipVertical() Augmentation { return Augmentation{name: "vflip"} }

// Warp changes the perspective: each corner moves by up to this fraction of the side, at most 0.25.
func Warp(fraction float64) Augmentation { return Augmentation{name: "warp", amount: fraction} }

// WarpPixels is Warp by up to this many pixels of the resized image, but no more than a quarter of its side.
func WarpPixels(pixels float64) Augmentation {
	return Augmentation{name: "warp", amount: pixels, pixels: true}
}

// Shift moves the picture by whole pixels, up to this fraction of the side.
func Shift(fraction float64) Augmentation { return Augmentation{name: "shift", amount: fraction} }

// Rotate turns the picture by up to this many degrees either way.
func Rotate(degrees float64) Augmentation { return Augmentation{name: "rotate", amount: degrees} }

// RandomCrop enlarges a random part of the picture that has at least this share of its area.
func RandomCrop(minArea float64) Augmentation { return Augmentation{name: "crop", amount: minArea} }

// Jitter changes brightness, contrast and saturation, each by up to this fraction.
func Jitter(strength float64) Augmentation { return Augmentation{name: "jitter", amount: strength} }

// Grey takes the colour from this share of the images.
func Grey(share float64) Augmentation { return Augmentation{name: "grey", amount: share} }

// Tint gives this share of the images a colour cast: each channel's gain changes by up to 30%.
func Tint(share float64) Augmentation { return Augmentation{name: "tint", amount: share} }

// Invert makes negatives of this share of the images, so that a model learns shapes on any background.
func Invert(share float64) Augmentation { return Augmentation{name: "invert", amount: share} }

// Cutout sets a box with this fraction of each side to zero.
func Cutout(fraction float64) Augmentation { return Augmentation{name: "cutout", amount: fraction} }

// maxWarp is where a warped frame could stop being convex.
const maxWarp = 0.25

// augmentationKinds gives each name its usual and its largest amount, which are zero if it takes
// none, and its part in an image's change.
var augmentationKinds = map[string]struct {
	usual, most float64
	draw        func(*change, Augmentation)
}{
	"flip":   {0, 0, (*change).flip},
	"vflip":  {0, 0, (*change).flipVertical},
	"warp":   {0.1, maxWarp, (*change).warp},
	"shift":  {0.1, 0.5, (*change).shift},
	"rotate": {15, 180, (*change).rotate},
	"crop":   {0.6, 1, (*change).crop},
	"jitter": {0.2, 1, (*change).jitter},
	"grey":   {0.2, 1, (*change).grey},
	"tint":   {0.3, 1, (*change).tint},
	"invert": {0.1, 1, (*change).invert},
	"cutout": {0.25, 1, (*change).cutout},
}

// String gives the text that ParseAugment reads.
func (a Augmentation) String() string {
	if augmentationKinds[a.name].most == 0 {
		return a.name
	}
	text := a.name + "=" + strconv.FormatFloat(a.amount, 'f', -1, 64)
	if a.pixels {
		text += "px"
	}
	return text
}

func (a Augmentation) validate() error {
	kind, known := augmentationKinds[a.name]
	most := kind.most
	if a.pixels {
		most = limit.InputSide
	}
	switch {
	case !known:
		return fmt.Errorf("unknown augmentation %q; use none, or some of %s", a.name, strings.Join(slices.Sorted(maps.Keys(augmentationKinds)), ", "))
	case kind.most == 0 && (a.amount != 0 || a.pixels):
		return fmt.Errorf("augmentation %s takes no amount", a.name)
	case a.pixels && a.name != "warp" && a.name != "shift":
		return fmt.Errorf("augmentation %s: only warp and shift take pixels", a)
	case !(a.amount >= 0 && a.amount <= most):
		return fmt.Errorf("augmentation %s: the amount must be between 0 and %v, as in %s=%v", a, most, a.name, kind.usual)
	}
	return nil
}

// ParseAugment reads a list such as "flip,warp=0.1,shift=2px". A name alone has its usual
// amount, and "none" is the empty list.
func ParseAugment(text string) ([]Augmentation, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	list := []Augmentation{}
	if text == "none" {
		return list, nil
	}
	for field := range strings.SplitSeq(text, ",") {
		if field = strings.TrimSpace(field); field == "" {
			continue
		}
		name, amount, hasAmount := strings.Cut(field, "=")
		a := Augmentation{name: strings.TrimSpace(name)}
		a.amount = augmentationKinds[a.name].usual
		if hasAmount {
			var err error
			amount, a.pixels = strings.CutSuffix(amount, "px")
			if a.amount, err = strconv.ParseFloat(strings.TrimSpace(amount), 64); err != nil {
				return nil, fmt.Errorf("augmentation %q: the amount is not a number; write it like warp=0.1 or warp=4px", field)
			}
		}
		if err := a.validate(); err != nil {
			return nil, err
		}
		list = append(list, a)
	}
	return list, nil
}

// FormatAugment is the inverse of ParseAugment.
func FormatAugment(list []Augmentation) string {
	if len(list) == 0 {
		return "none"
	}
	texts := make([]string, len(list))
	for i, a := range list {
		texts[i] = a.String()
	}
	return strings.Join(texts, ",")
}

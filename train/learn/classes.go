package learn

import (
	"maps"
	"slices"
	"strconv"
)

// Rules say which images are held out, and when a class has enough of them to join the builds.
type Rules struct {
	HoldOut    float64 `json:"hold_out"`     // the share of the images that is never trained on; 0.2 if zero
	MinImages  int     `json:"min_images"`   // that a class must have to train on; 10 if zero
	MinHeldOut int     `json:"min_held_out"` // that a class must have to be scored on; 5 if zero
}

// DefaultRules are what the zero values stand for.
var DefaultRules = Rules{HoldOut: 0.2, MinImages: 10, MinHeldOut: 5}

// sideDigits is how many of an id's leading digits decide its side.
const sideDigits = 8

// holdsOut depends on nothing but an image's content, so no correction moves it across.
func (r Rules) holdsOut(id imageID) bool {
	leading, _ := strconv.ParseUint(string(id[:sideDigits]), 16, 32)
	return float64(leading) < r.HoldOut*(1<<32)
}

// Class counts the stored images of one label.
type Class struct {
	Label          string
	Train, HeldOut int
	Waiting        bool // it has too few to join the builds
}

func (r Rules) classes(images map[imageID]stored) (classes []Class) {
	counts := map[string]Class{}
	for id, image := range images {
		class := counts[image.label]
		if r.holdsOut(id) {
			class.HeldOut++
		} else {
			class.Train++
		}
		counts[image.label] = class
	}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		class := counts[label]
		class.Label, class.Waiting = label, class.Train < r.MinImages || class.HeldOut < r.MinHeldOut
		classes = append(classes, class)
	}
	return classes
}

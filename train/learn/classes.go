package learn

import (
	"maps"
	"math"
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

// ImagesWanted is about how many more images a class needs, so that it no longer waits.
func (r Rules) ImagesWanted(c Class) int {
	toTrain, toHoldOut := float64(max(r.MinImages-c.Train, 0)), float64(max(r.MinHeldOut-c.HeldOut, 0))
	return int(math.Round(max(toTrain/(1-r.HoldOut), toHoldOut/r.HoldOut)))
}

func (s sides) classes(images map[imageID]stored) (classes []Class) {
	counts := map[string]Class{}
	for id, image := range images {
		class := counts[image.label]
		if s.holdsOut(id) {
			class.HeldOut++
		} else {
			class.Train++
		}
		counts[image.label] = class
	}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		class := counts[label]
		class.Label, class.Waiting = label, class.Train < s.MinImages || class.HeldOut < s.MinHeldOut
		classes = append(classes, class)
	}
	return classes
}

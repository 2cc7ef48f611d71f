package nearcopy

import (
	"cmp"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
)

const thumbnailSide = 16

// Thumbnail is a picture reduced to what tells near-copies apart. It is taken from the whole
// frame, so a split is the same whatever the network's input. Its fields are exported for package gob.
type Thumbnail struct {
	Levels   [thumbnailSide * thumbnailSide]uint8
	Mean     float64
	Energy   float64    // the sum of squared differences from the mean
	SortKeys [3]float64 // brightness, and its slope across and down: near-copies are near in each
}

// NewThumbnail reduces a picture.
func NewThumbnail(r *imaging.Resizer, pic *imaging.Picture) *Thumbnail {
	t := new(Thumbnail)
	r.Fit(t.Levels[:], pic, imaging.Target{Width: thumbnailSide, Height: thumbnailSide, Channels: 1})
	for _, level := range t.Levels {
		t.Mean += float64(level) / cells // exact, as cells is a power of two
	}
	t.SortKeys[0] = t.Mean
	for i, level := range t.Levels {
		deviation := float64(level) - t.Mean
		t.Energy += deviation * deviation
		t.SortKeys[1] += deviation * float64(i%thumbnailSide)
		t.SortKeys[2] += deviation * float64(i/thumbnailSide)
	}
	return t
}

// A tolerance is about one minus the correlation of two thumbnails. Files that follow each other
// are likelier to be frames of one scene, and may differ more.
const (
	nextFrameTolerance = 0.04
	nearCopyTolerance  = 0.02
	exposureTolerance  = 16 // levels of mean brightness
)

func (t *Thumbnail) resembles(other *Thumbnail, tolerance float64) bool {
	exposure := t.Mean - other.Mean
	if math.Abs(exposure) > exposureTolerance {
		return false
	}
	allowed := int(tolerance*(t.Energy+other.Energy) + exposure*exposure*float64(len(t.Levels)))
	distance := 0
	for i := 0; i < len(t.Levels) && distance <= allowed; i++ {
		difference := int(t.Levels[i]) - int(other.Levels[i])
		distance += difference * difference
	}
	return distance <= allowed
}

// JoinFrames joins nearly identical images among members, where the pair is allowed. Members index
// thumbnails, and come in the order of their files; they are left in another.
//
// This is the sorted-neighbourhood method: an image is compared only with its neighbours in a few orders, so
// time grows in step with the set, and a run of frames is joined link by link. It joins more readily than
// fingerprints do, which costs a random split little, but would cost a given one many of its images.
func (u UnionFind) JoinFrames(members []int, thumbnails []*Thumbnail, allowed func(i, j int) bool) {
	const framesBack, neighbours = 2, 24
	link := func(reach int, tolerance float64) {
		for at, i := range members {
			for _, j := range members[max(at-reach, 0):at] {
				if u.find(i) != u.find(j) && allowed(i, j) && thumbnails[i].resembles(thumbnails[j], tolerance) {
					u.Join(i, j)
				}
			}
		}
	}
	link(framesBack, nextFrameTolerance)
	for key := range len(Thumbnail{}.SortKeys) {
		slices.SortFunc(members, func(i, j int) int {
			return cmp.Or(cmp.Compare(thumbnails[i].SortKeys[key], thumbnails[j].SortKeys[key]), i-j)
		})
		link(neighbours, nearCopyTolerance)
	}
}

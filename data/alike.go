package data

import (
	"cmp"
	"math"
	"slices"
)

const thumbnailSide = 16

// thumbnail is a picture reduced to what tells near-copies apart. It is taken from the whole
// frame, so a split is the same whatever the network's input.
type thumbnail struct {
	levels   [thumbnailSide * thumbnailSide]uint8
	mean     float64
	energy   float64    // the sum of squared differences from the mean
	sortKeys [3]float64 // brightness, and its slope across and down: near-copies are near in each
}

func newThumbnail(r *resizer, pic *picture) *thumbnail {
	t := new(thumbnail)
	r.fit(t.levels[:], pic, Preprocess{Width: thumbnailSide, Height: thumbnailSide, Channels: 1})
	t.mean = float64(sum(t.levels[:])) / float64(len(t.levels))
	t.sortKeys[0] = t.mean
	for i, level := range t.levels {
		deviation := float64(level) - t.mean
		t.energy += deviation * deviation
		t.sortKeys[1] += deviation * float64(i%thumbnailSide)
		t.sortKeys[2] += deviation * float64(i/thumbnailSide)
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

func (t *thumbnail) resembles(other *thumbnail, tolerance float64) bool {
	exposure := t.mean - other.mean
	if math.Abs(exposure) > exposureTolerance {
		return false
	}
	allowed := int(tolerance*(t.energy+other.energy) + exposure*exposure*float64(len(t.levels)))
	distance := 0
	for i := 0; i < len(t.levels) && distance <= allowed; i++ {
		difference := int(t.levels[i]) - int(other.levels[i])
		distance += difference * difference
	}
	return distance <= allowed
}

// joinFrames joins nearly identical images of one class, where the pair is allowed. An image is
// compared only with its neighbours in a few orders, so time grows in step with the set; a run of
// frames is joined link by link. This is quicker to join than fingerprints are, which costs a random
// split little, but would cost a given one many of its images.
func (s *Set) joinFrames(groups grouping, allowed func(i, j int) bool) {
	const framesBack, neighbours = 2, 24
	byClass := make([][]int, len(s.classes))
	for i, it := range s.items {
		if it.thumbnail != nil {
			byClass[it.label] = append(byClass[it.label], i)
		}
	}
	link := func(order []int, reach int, tolerance float64) {
		for at, i := range order {
			for _, j := range order[max(at-reach, 0):at] {
				if groups.find(i) != groups.find(j) && allowed(i, j) && s.items[i].thumbnail.resembles(s.items[j].thumbnail, tolerance) {
					groups.join(i, j)
				}
			}
		}
	}
	for _, members := range byClass {
		link(members, framesBack, nextFrameTolerance)
		for key := range len(thumbnail{}.sortKeys) {
			slices.SortFunc(members, func(i, j int) int {
				return cmp.Or(cmp.Compare(s.items[i].thumbnail.sortKeys[key], s.items[j].thumbnail.sortKeys[key]), i-j)
			})
			link(members, neighbours, nearCopyTolerance)
		}
	}
}

// copies lists the groups of two or more images with the same content.
func (s *Set) copies() (groups [][]int) {
	first, groupOf := make(map[Hash]int, s.Len()), map[Hash]int{}
	for i, it := range s.items {
		original, seen := first[it.hash]
		if !seen {
			first[it.hash] = i
			continue
		}
		if _, listed := groupOf[it.hash]; !listed {
			groupOf[it.hash], groups = len(groups), append(groups, []int{original})
		}
		groups[groupOf[it.hash]] = append(groups[groupOf[it.hash]], i)
	}
	return groups
}

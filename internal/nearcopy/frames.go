package nearcopy

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A tolerance is about one minus the correlation of two thumbnails. Files that follow each other
// are likelier to be frames of one scene, and may differ more.
const (
	nextFrameTolerance = 0.04
	nearCopyTolerance  = 0.02
	exposureTolerance  = 16 // levels of mean brightness
)

// difference is 1 or less for nearly identical pictures. Above most, it is only a lower bound.
func (t *Thumbnail) difference(other *Thumbnail, tolerance, most float64) float64 {
	exposure := t.Mean - other.Mean
	exposureShare := math.Abs(exposure) / exposureTolerance
	if exposureShare > most {
		return exposureShare
	}
	allowed := math.Floor(tolerance*(t.Energy+other.Energy) + exposure*exposure*float64(len(t.Levels)))
	distance, enough := 0, int(most*allowed)
	for i := 0; i < len(t.Levels) && distance <= enough; i++ {
		step := int(t.Levels[i]) - int(other.Levels[i])
		distance += step * step
	}
	return max(exposureShare, float64(distance)/max(allowed, 0.5)) // Two blank pictures allow nothing.
}

// comparison is a pair of images, and the tolerance that holds for it.
type comparison struct {
	i, j      int
	tolerance float64
}

// comparisons is the sorted-neighbourhood method: an image is compared only with its neighbours in a few
// orders, so time grows in step with the set. It leaves members in the last of those orders.
func comparisons(members []int, thumbnails []*Thumbnail) iter.Seq[comparison] {
	const framesBack, neighbours = 2, 24
	return func(yield func(comparison) bool) {
		reach, tolerance := framesBack, nextFrameTolerance
		for order := range 1 + len(Thumbnail{}.SortKeys) {
			if key := order - 1; key >= 0 {
				reach, tolerance = neighbours, nearCopyTolerance
				slices.SortFunc(members, func(i, j int) int {
					return cmp.Or(cmp.Compare(thumbnails[i].SortKeys[key], thumbnails[j].SortKeys[key]), i-j)
				})
			}
			for at, i := range members {
				for _, j := range members[max(at-reach, 0):at] {
					if !yield(comparison{i, j, tolerance}) {
						return
					}
				}
			}
		}
	}
}

// JoinFrames joins nearly identical images among members, where the pair is allowed. Members index
// thumbnails, and come in the order of their files; they are left in another.
//
// A run of frames is joined link by link. This joins more readily than fingerprints do, which costs a
// random split little, but would cost a given one many of its images.
func (u UnionFind) JoinFrames(members []int, thumbnails []*Thumbnail, allowed func(i, j int) bool) {
	for c := range comparisons(members, thumbnails) {
		if u.find(c.i) != u.find(c.j) && allowed(c.i, c.j) && thumbnails[c.i].difference(thumbnails[c.j], c.tolerance, 1) <= 1 {
			u.Join(c.i, c.j)
		}
	}
}

// A CloseCall is a pair of images that another decoder's rounding could join or part.
type CloseCall struct {
	I, J       int
	Difference float64 // [UnionFind.JoinFrames] joins them if this is 1 or less
}

// JoinClearFrames is [UnionFind.JoinFrames] for all pairs but the close calls. It returns those: one for
// any two groups, the one that is likeliest to join them.
func (u UnionFind) JoinClearFrames(members []int, thumbnails []*Thumbnail) (calls []CloseCall) {
	const margin = 0.1
	for c := range comparisons(members, thumbnails) {
		if u.find(c.i) == u.find(c.j) {
			continue
		}
		if difference := thumbnails[c.i].difference(thumbnails[c.j], c.tolerance, 1+margin); difference <= 1-margin {
			u.Join(c.i, c.j)
		} else if difference <= 1+margin {
			calls = append(calls, CloseCall{c.i, c.j, difference})
		}
	}
	slices.SortStableFunc(calls, func(a, b CloseCall) int { return cmp.Compare(a.Difference, b.Difference) })
	listed := map[[2]int]bool{}
	return slices.DeleteFunc(calls, func(call CloseCall) bool {
		a, b := u.find(call.I), u.find(call.J)
		groups := [2]int{min(a, b), max(a, b)}
		needless := a == b || listed[groups]
		listed[groups] = true
		return needless
	})
}

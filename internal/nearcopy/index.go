package nearcopy

import (
	"cmp"
	"math/bits"
	"slices"
)

// Index finds near copies by multi-index hashing: they have a word, or half of one, in
// common, and so lie side by side in a sorted list of all words.
type Index struct {
	prints []Fingerprint
	// lists[h] holds word<<32 | print<<3 | place, with the word rotated so that its half h leads.
	lists   [2][]uint64
	samples map[population][]int
}

// population is the fingerprints of one kind in one class, or in all.
type population struct {
	class int
	disc  bool
}

const allClasses = -1

// symmetryBetween[w][at] is the symmetry under which a copy's word w is its original's word at.
var symmetryBetween = func() (between [symmetries][symmetries]uint8) {
	for symmetry, order := range wordOrder {
		for w, at := range order {
			between[w][at] = uint8(symmetry)
		}
	}
	return between
}()

func listKey(word uint32, half int) uint64 { return uint64(bits.RotateLeft32(word, 16*half)) << 32 }

// NewIndex indexes prints, which it keeps.
func NewIndex(prints []Fingerprint) *Index {
	const sampleSize = 32
	index := &Index{prints: prints, samples: map[population][]int{}}
	for half := range index.lists {
		list := make([]uint64, 0, symmetries*len(prints))
		for i := range prints {
			for place, word := range prints[i].Words {
				list = append(list, listKey(word, half)|uint64(i*symmetries+place))
			}
		}
		slices.Sort(list)
		index.lists[half] = list
	}
	for i, f := range prints {
		for _, class := range []int{int(f.Class), allClasses} {
			index.samples[population{class, f.Disc}] = append(index.samples[population{class, f.Disc}], i)
		}
	}
	for p, members := range index.samples {
		for i := 0; i < sampleSize && len(members) > sampleSize; i++ {
			members[i] = members[i*len(members)/sampleSize]
		}
		index.samples[p] = members[:min(len(members), sampleSize)]
	}
	return index
}

type match struct{ print, distance int }

// Originals lists the fingerprints of which f is a near copy. self is f's own index, or -1.
//
// As in Lowe's ratio test, a match does not count if f resembles many other pictures almost as well:
// under a fixed camera, or among thousands of plain shapes, some picture is always near.
func (x *Index) Originals(f *Fingerprint, self int) (originals []int) {
	const mostNear = 8
	matches := x.near(f, self)
	within := func(radius int) int {
		count, _ := slices.BinarySearchFunc(matches, radius+1, func(m match, distance int) int { return m.distance - distance })
		return count
	}
	for _, m := range matches {
		other, radius := &x.prints[m.print], 2*m.distance+6
		switch tolerance := f.tolerance(other); {
		case m.distance > tolerance || f.otherHue(other):
		case tolerance < detailedTolerance && within(radius+m.distance) > mostNear:
		case within(radius) > mostNear+3*within(min(m.distance, tolerance*2/3)): // A run of frames thins out more slowly.
		case x.someClassWithin(radius, f, self, matches[:within(radius)]):
		default:
			originals = append(originals, m.print)
		}
	}
	return originals
}

// near lists the fingerprints that are near f, the nearest first, if any is within tolerance.
func (x *Index) near(f *Fingerprint, self int) (matches []match) {
	const reach = 8 // entries on each side of a word's place in a list
	const farthest = 72
	found := false
	for half, list := range x.lists {
		for w, word := range f.Words {
			// Among equal words, it starts beside its own, so that a long run of copies is joined link by link.
			at, _ := slices.BinarySearch(list, listKey(word, half)|uint64(max(self, 0)*symmetries))
			for _, entry := range list[max(at-reach, 0):min(at+reach, len(list))] {
				i, place := int(uint32(entry)/symmetries), entry%symmetries
				other := &x.prints[i]
				if d := f.distanceUnder(symmetryBetween[w][place], other); d <= farthest && i != self && other.Disc == f.Disc {
					matches, found = append(matches, match{i, d}), found || d <= f.tolerance(other)
				}
			}
		}
	}
	if !found {
		return nil
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(a.print-b.print, a.distance-b.distance) })
	matches = slices.CompactFunc(matches, func(a, b match) bool { return a.print == b.print })
	slices.SortStableFunc(matches, func(a, b match) int { return a.distance - b.distance })
	return matches
}

// someClassWithin reports whether most of one of the matches' classes, or of all, is within radius of f.
// Under a fixed camera, a good part is near every other good part, and so no copy of one with a faint flaw.
func (x *Index) someClassWithin(radius int, f *Fingerprint, self int, matches []match) bool {
	classes := []int{allClasses}
	for _, m := range matches {
		if class := int(x.prints[m.print].Class); !slices.Contains(classes, class) {
			classes = append(classes, class)
		}
	}
	return slices.ContainsFunc(classes, func(class int) bool { return x.mostlyWithin(radius, f, self, class) })
}

// mostlyWithin reports whether four fifths of a class, and at least two pictures, are within radius of f.
func (x *Index) mostlyWithin(radius int, f *Fingerprint, self, class int) bool {
	sample := x.samples[population{class, f.Disc}]
	inside, outside := 0, 0
	for _, i := range sample {
		switch {
		case i == self:
		case f.distance(&x.prints[i]) <= radius:
			inside++
		default:
			if outside++; 5*outside > len(sample) {
				return false
			}
		}
	}
	return inside >= max(4*outside, 2)
}

package data

import (
	"context"
	"slices"
)

// Seen is what a model remembers of its images, so that it is never scored on one that it has learnt.
type Seen struct {
	TrainedOn    []Hash        // the training images of all its runs
	Fingerprints []Fingerprint // of those images, to know their near copies by
	HeldOut      []Hash        // the images that its last run was scored on
}

// Clone makes a copy that shares no memory.
func (s Seen) Clone() Seen {
	return Seen{slices.Clone(s.TrainedOn), slices.Clone(s.Fingerprints), slices.Clone(s.HeldOut)}
}

// After is what is remembered after one more run, on prepared sets. heldOut may be nil.
func (s Seen) After(train, heldOut *Set) Seen {
	known := hashSet(s.TrainedOn)
	prints, _ := train.dropping(func(it item) bool { return known[it.hash] }).fingerprints()
	after := Seen{TrainedOn: distinct(slices.Concat(s.TrainedOn, train.Hashes())), Fingerprints: slices.Concat(s.Fingerprints, prints)}
	if heldOut != nil {
		after.HeldOut = distinct(heldOut.Hashes())
	}
	return after
}

func distinct(hashes []Hash) []Hash {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

func hashSet(hashes []Hash) map[Hash]bool {
	set := make(map[Hash]bool, len(hashes))
	for _, hash := range hashes {
		set[hash] = true
	}
	return set
}

// fingerprints lists those of a prepared set, and the image that each belongs to.
func (s *Set) fingerprints() (prints []Fingerprint, images []int) {
	tags := make([]uint16, len(s.classes))
	for label, class := range s.classes {
		tags[label] = classTag(class)
	}
	for i, it := range s.items {
		for _, f := range it.fingerprints {
			f.Class = tags[it.label]
			prints, images = append(prints, f), append(images, i)
		}
	}
	return prints, images
}

// exposure is what a model has had to do with an image.
type exposure uint8

const (
	unexposed  exposure = iota
	wasHeldOut          // it was scored on the image
	nearCopy            // it trained on a near copy
	trainedOn
)

// exposures gives that of each image of a prepared set.
func (s *Set) exposures(seen Seen) []exposure {
	exposures, trained, heldOut := make([]exposure, s.Len()), hashSet(seen.TrainedOn), hashSet(seen.HeldOut)
	var doubtful []int
	for i, it := range s.items {
		switch {
		case trained[it.hash]:
			exposures[i] = trainedOn
		case heldOut[it.hash]:
			exposures[i] = wasHeldOut
		case len(it.fingerprints) > 0 && len(seen.Fingerprints) > 0:
			doubtful = append(doubtful, i)
		}
	}
	if len(doubtful) == 0 {
		return exposures
	}
	index := newFingerprintIndex(seen.Fingerprints)
	_ = inParallel(context.Background(), len(doubtful), nil, func(_ *resizer, turn int) {
		i := doubtful[turn]
		if slices.ContainsFunc(s.items[i].fingerprints, func(f Fingerprint) bool { return index.originals(&f, -1) != nil }) {
			exposures[i] = nearCopy
		}
	})
	return exposures
}

// Unseen drops from a prepared set the images that a model trained on, their near copies, and all
// that share a group or a run of frames with one of those. What the model held out is kept.
func (s *Set) Unseen(seen Seen) *Set {
	if !s.prepared() {
		return s
	}
	exposures := s.exposures(seen)
	dropped := make([]bool, s.Len())
	if slices.Contains(exposures, nearCopy) || slices.Contains(exposures, trainedOn) && slices.Contains(exposures, unexposed) {
		groups, names := newGrouping(s.Len()), s.groupColumn()
		groups.joinNamed(names)
		for _, members := range s.divideLookAlikes(s.nearCopies(), func(int) bool { return false }) {
			groups.join(members...)
		}
		for _, members := range groups.list() {
			tainted := slices.ContainsFunc(members, func(i int) bool { return exposures[i] >= nearCopy })
			for _, i := range members {
				dropped[i] = tainted && exposures[i] == unexposed
			}
		}
	}
	_, unseen := s.partition(func(i int) bool { return dropped[i] || exposures[i] >= nearCopy })
	return unseen
}

// Apart drops from held-out images those that train gives away: its copies, its near copies and
// the members of its groups. Both sets are prepared; groupBy is as in [SplitConfig].
func (s *Set) Apart(train *Set, groupBy string) (*Set, error) {
	view, err := s.OutsideGroups(train, groupBy)
	if err != nil || view.Len() == 0 {
		return view, err
	}
	return view.Unseen(Seen{}.After(train, nil)), nil
}

// OutsideGroups drops the images whose named group has members in other too.
func (s *Set) OutsideGroups(other *Set, groupBy string) (*Set, error) {
	theirs, err := other.groupNames(groupBy)
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, name := range theirs {
		taken[name] = name != ""
	}
	nameOf, _ := groupNamer(groupBy)
	return s.dropping(func(it item) bool { return taken[nameOf(it.Example)] }), nil
}

package data

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cnn/cnn/internal/imaging"
	"github.com/cnn/cnn/internal/limit"
	"github.com/cnn/cnn/internal/nearcopy"
)

// Seen is what a model remembers of its images, so that it is never scored on one that it has learnt.
type Seen struct {
	TrainedOn    []Hash        // the training images of all its runs
	Fingerprints []Fingerprint // of those images, to know their near copies by
	HeldOut      []Hash        // the images that its last run was scored on
}

// Fingerprint is a perceptual hash of a picture, as model files hold it. It is the same in every release.
type Fingerprint [38]byte

// encodedFingerprints lists those of a prepared set.
func (s *Set) encodedFingerprints() []Fingerprint {
	prints, _ := s.fingerprints()
	encoded := make([]Fingerprint, len(prints))
	for i := range prints {
		encoded[i] = prints[i].Encode()
	}
	return encoded
}

// Clone makes a copy that shares no memory.
func (s Seen) Clone() Seen {
	return Seen{slices.Clone(s.TrainedOn), slices.Clone(s.Fingerprints), slices.Clone(s.HeldOut)}
}

// After is what is remembered after one more run, on prepared sets. Past their limits, the oldest
// fingerprints and some held-out hashes are forgotten.
func (s Seen) After(train, heldOut *Set) Seen {
	known := setOf(s.Fingerprints)
	prints := slices.DeleteFunc(train.encodedFingerprints(), func(f Fingerprint) bool { return known[f] })
	return Seen{
		TrainedOn:    distinct(slices.Concat(s.TrainedOn, train.Hashes())),
		Fingerprints: last(limit.Fingerprints, slices.Concat(s.Fingerprints, prints)),
		HeldOut:      last(limit.HeldOutHashes, distinct(heldOut.Hashes())),
	}
}

func last[T any](count int, list []T) []T { return list[max(len(list)-count, 0):] }

func distinct[T cmp.Ordered](values []T) []T {
	slices.Sort(values)
	return slices.Compact(values)
}

func setOf[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}

// exposure says whether a model has seen an image, and how.
type exposure uint8

const (
	unexposed  exposure = iota
	wasHeldOut          // it was scored on the image
	nearCopy            // it trained on a near copy
	trainedOn
)

// exposures gives that of each image of a prepared set.
func (s *Set) exposures(seen Seen) []exposure {
	exposures, trained, heldOut := make([]exposure, s.Len()), setOf(seen.TrainedOn), setOf(seen.HeldOut)
	var unknown []int
	for i, it := range s.items {
		switch {
		case trained[it.hash]:
			exposures[i] = trainedOn
		case heldOut[it.hash]:
			exposures[i] = wasHeldOut
		case len(it.fingerprints) > 0 && len(seen.Fingerprints) > 0:
			unknown = append(unknown, i)
		}
	}
	if len(unknown) == 0 {
		return exposures
	}
	prints := make([]nearcopy.Fingerprint, len(seen.Fingerprints))
	for i, encoded := range seen.Fingerprints {
		prints[i] = nearcopy.Decode(encoded)
	}
	index := nearcopy.NewIndex(prints)
	_ = inParallel(context.Background(), len(unknown), nil, func(_ *imaging.Resizer, k int) {
		i := unknown[k]
		if slices.ContainsFunc(s.items[i].fingerprints, func(f nearcopy.Fingerprint) bool { return index.Originals(&f, -1) != nil }) {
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
		groups, names := nearcopy.NewUnionFind(s.Len()), s.groupColumn()
		groups.JoinNamed(names)
		for _, members := range s.lookAlikeGroups(s.nearCopies()) {
			groups.Join(members...)
		}
		for _, members := range groups.Groups() {
			leaked := slices.ContainsFunc(members, func(i int) bool { return exposures[i] >= nearCopy })
			for _, i := range members {
				dropped[i] = leaked && exposures[i] == unexposed
			}
		}
	}
	_, unseen := s.partition(func(i int) bool { return dropped[i] || exposures[i] >= nearCopy })
	return unseen
}

// Apart drops from held-out images those that leak from train: its copies, its near copies and
// the members of its groups. Both sets are prepared; groupBy is as in [SplitConfig].
func (s *Set) Apart(train *Set, groupBy string) (*Set, error) {
	if _, err := train.groupNames(groupBy); err != nil || s.Len() == 0 {
		return s, err
	}
	_, outside := s.Grouped(groupBy).byGroupsOf(train.Grouped(groupBy))
	return outside.Unseen(Seen{TrainedOn: train.Hashes(), Fingerprints: train.encodedFingerprints()}), nil
}

// UnseenBeside is [Set.Unseen] for one part of a data set, whose train part may show more of what
// the model has learnt: its groups, and the fingerprints of a model that stores none. It reads only
// the images of train that it needs.
func (s *Set) UnseenBeside(ctx context.Context, train *Set, seen Seen) (*Set, error) {
	own, _ := s.fingerprints()
	lacksPrints := len(seen.Fingerprints) == 0 && len(own) > 0
	if !lacksPrints {
		train, _ = train.byGroupsOf(s)
	}
	train, err := train.Prepare(ctx, s.preprocess, PrepareConfig{CacheBytes: -1})
	if _, unreadable := errors.AsType[*UnreadableError](err); unreadable { // It is not what is scored, so this is no fault.
		return s.Unseen(seen), nil
	}
	if err != nil {
		return nil, err
	}
	trained := setOf(seen.TrainedOn)
	learnt := train.dropping(func(it item) bool { return !trained[it.hash] })
	if lacksPrints {
		seen.Fingerprints = learnt.encodedFingerprints()
	}
	_, outside := s.byGroupsOf(learnt)
	return outside.Unseen(seen), nil
}

// byGroupsOf divides the images by whether their named group has members in other too.
func (s *Set) byGroupsOf(other *Set) (inside, outside *Set) {
	taken := map[string]bool{}
	for _, name := range other.groupColumn() {
		taken[name] = name != ""
	}
	return s.partition(func(i int) bool { return taken[s.items[i].Group] })
}

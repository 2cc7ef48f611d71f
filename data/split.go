package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

const defaultHeldOut = 0.2

// SplitConfig tunes [Set.Split]. The zero value is fine.
type SplitConfig struct {
	// Fraction is the share of the train part that is held out. With zero, the data's own
	// validation part is used, else its test part, else a fifth.
	Fraction float64
	// PerClass, in place of Fraction, trains on so many images of each class and holds out the rest.
	PerClass int
	Seed     uint64
	// GroupBy names images that must stay together: "subfolder" for the folders inside a class, or a
	// regular expression on the path below the data's root, whose first group, or else whole match, is the name.
	GroupBy string
	// Seen is that of the model that will be fine-tuned. In a random split, what it trained on is
	// not held out, and what it held out stays so.
	Seen Seen
	// Saved, if not nil, asks for the split of a run in a checkpoint of format 1, so that it can go on.
	Saved *SavedSplit
}

// Split divides a prepared set, which must be [Set.Trainable]. Each class gives its share, and
// keeps at least one training image. Copies, nearly identical pictures and named groups stay on
// one side, which follows from their content or their name: one more image moves few others. The
// data's own held-out part is kept [Set.Apart].
func (s *Set) Split(config SplitConfig) (train, val *Set, err error) {
	if !s.prepared() {
		return nil, nil, errNotPrepared
	}
	if !(config.Fraction >= 0 && config.Fraction < 1) {
		return nil, nil, fmt.Errorf("cannot hold out %v of the images; give a fraction between 0 and 1", config.Fraction)
	}
	if err := s.Trainable(); err != nil {
		return nil, nil, err
	}
	own := s.with(nil)
	if config.Fraction == 0 && config.PerClass == 0 {
		if s, err = s.SplitAllSources(config); err != nil {
			return nil, nil, err
		}
		own, config.Fraction = s.ForTraining().Only(Validation, Test), defaultHeldOut
	}
	pool := s.Only(Train)
	if config.Saved != nil {
		return pool.findSavedSplit(own, config)
	}
	if own, err = own.Apart(pool, config.GroupBy); err != nil {
		return nil, nil, err
	}
	if own = own.Grouped(config.GroupBy).Unseen(config.Seen); own.Len() > 0 {
		return pool, own, nil
	}
	groups, err := pool.orderedGroups(config)
	if err != nil {
		return nil, nil, err
	}
	if config.PerClass > 0 {
		train, val = pool.takePerClass(groups, config.PerClass)
		return train, val, nil
	}
	train, val = pool.holdOut(groups, config.Fraction)
	if val.Len() == 0 && !slices.ContainsFunc(groups, group.learnt) {
		return nil, nil, errors.New("no image can be held out for validation: each class has only one image, " +
			"or one group of them (copies count as one); add more")
	}
	return train, val, nil
}

// orderedGroups puts first the groups that are held out first.
func (s *Set) orderedGroups(config SplitConfig) ([]group, error) {
	groups, err := s.groups(config)
	priority := [...]int{wasHeldOut: 0, unexposed: 1, nearCopy: 2, trainedOn: 2}
	slices.SortStableFunc(groups, func(a, b group) int {
		return cmp.Or(priority[a.exposure]-priority[b.exposure], cmp.Compare(a.key, b.key))
	})
	return groups, err
}

func (g group) learnt() bool { return g.exposure >= nearCopy }

// holdOut takes the groups that were held out before, and then others, in the order given, while
// that brings the classes nearer to their shares.
func (s *Set) holdOut(groups []group, fraction float64) (train, val *Set) {
	counts, left := s.stratumCounts(), s.Counts()
	held, taken, adding := make([]bool, s.Len()), make([]int, len(counts)), map[int]int{}
	consider := func(g group, gain func(label, more int) int) {
		clear(adding)
		for _, i := range g.members {
			adding[s.stratum(i)]++
		}
		total := 0
		for label, more := range adding {
			if taken[label]+more >= counts[label] {
				return // it would leave the class nothing to train on, or was taken already
			}
			total += gain(label, more)
		}
		if (total > 0 || g.exposure == wasHeldOut) && !g.learnt() && !held[g.members[0]] && s.takeUnlessLast(g.members, left) {
			for _, i := range g.members {
				held[i] = true
				taken[s.stratum(i)]++
			}
		}
	}
	for _, g := range groups {
		consider(g, func(label, more int) int {
			lacking := max(int(math.Round(fraction*float64(counts[label]))), 1) - taken[label]
			return lacking*lacking - (lacking-more)*(lacking-more)
		})
	}
	// A class whose groups are all too large gives its smallest rather than none.
	for _, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b group) int { return len(a.members) - len(b.members) }) {
		consider(g, func(label, _ int) int { return max(1-taken[label], 0) })
	}
	val, train = s.partition(func(i int) bool { return held[i] })
	return train, val
}

// takePerClass trains on the last groups until each class has its count, and holds out the others.
// What is left of a group that is trained on in part is on neither side.
func (s *Set) takePerClass(groups []group, count int) (train, val *Set) {
	trained, held, taken := make([]bool, s.Len()), make([]bool, s.Len()), make([]int, len(s.strata()))
	for _, g := range slices.Backward(groups) {
		used := false
		for _, i := range g.members {
			if label := s.stratum(i); taken[label] < count && (g.exposure != wasHeldOut || taken[label] == 0) {
				trained[i], used = true, true
				taken[label]++
			}
		}
		for _, i := range g.members {
			held[i] = !used && !g.learnt()
		}
	}
	train, _ = s.partition(func(i int) bool { return trained[i] })
	val, _ = s.partition(func(i int) bool { return held[i] })
	return train, val
}

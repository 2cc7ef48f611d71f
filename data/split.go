package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
)

const defaultHeldOut = 0.2

// SplitConfig tunes [Set.Split]. The zero value is fine.
type SplitConfig struct {
	// Fraction is the share of the train part that is held out. With zero, the data's own
	// validation part is used, else its test part, else a fifth.
	Fraction float64
	Seed     uint64
	// GroupBy names the images that must stay together, in place of the search for look-alikes:
	// "subfolder" for the folders inside a class, or a regular expression on the path below the
	// data's root, whose first group, or else whole match, is the name.
	GroupBy string
}

// Split divides a prepared set, which must be [Set.Trainable]. Each class gives its share, and
// keeps at least one training image. Copies, runs of nearly identical pictures and named groups
// stay on one side. From the data's own held-out part, copies of training images are dropped.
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
	pool := s.Only(Train)
	if config.Fraction == 0 {
		if own := s.ForTraining().Only(Validation, Test).Without(pool.Hashes()); own.Len() > 0 {
			return pool, own, nil
		}
	}
	groups, err := pool.groups(config.GroupBy)
	if err != nil {
		return nil, nil, err
	}
	newRandom(config.Seed, forSplitting, 0).Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	held := pool.holdOut(groups, cmp.Or(config.Fraction, defaultHeldOut))
	val, train = pool.partition(func(i int) bool { return held[i] })
	if val.Len() == 0 {
		return nil, nil, errors.New("no image can be held out for validation: each class has only one image, " +
			"or one group of them (copies count as one); add more")
	}
	return train, val, nil
}

// groups divides the images into those that must stay together.
func (s *Set) groups(groupBy string) ([][]int, error) {
	groups := newGrouping(s.Len())
	for _, members := range s.copies() {
		groups.join(members...)
	}
	nameOf, err := groupNamer(groupBy)
	if err != nil {
		return nil, err
	}
	firstOf := map[string]int{}
	for i, it := range s.items {
		if name := nameOf(it.Example); name != "" {
			if _, seen := firstOf[name]; !seen {
				firstOf[name] = i
			}
			groups.join(firstOf[name], i)
		}
	}
	switch {
	case len(firstOf) > 0:
		return groups.list(), nil
	case groupBy != "":
		return nil, fmt.Errorf("--group-by %q puts no image in a group; their paths look like %q", groupBy, s.items[0].path)
	}
	counts := s.Counts()
	for _, members := range s.lookAlikes() {
		stretches := 1
		if s.fillsClass(members, counts) {
			stretches = 10 // the best that can be done is to keep neighbours together
		}
		for i := range stretches {
			groups.join(members[i*len(members)/stretches : (i+1)*len(members)/stretches]...)
		}
	}
	return groups.list(), nil
}

func groupNamer(groupBy string) (func(*Example) string, error) {
	switch groupBy {
	case "":
		return func(e *Example) string { return e.Group }, nil
	case "subfolder":
		return func(e *Example) string { return e.subfolder }, nil
	}
	pattern, err := regexp.Compile(groupBy)
	if err != nil {
		return nil, fmt.Errorf("--group-by takes \"subfolder\" or a regular expression: %w", err)
	}
	return func(e *Example) string {
		if match := pattern.FindStringSubmatch(e.path); match != nil {
			return match[min(1, len(match)-1)]
		}
		return ""
	}, nil
}

// holdOut takes groups, in the order given, while that brings the classes nearer to their shares.
// It returns which images were taken.
func (s *Set) holdOut(groups [][]int, fraction float64) []bool {
	counts := s.Counts()
	held, taken, adding := make([]bool, s.Len()), make([]int, len(counts)), map[int]int{}
	offer := func(members []int, worth func(label, more int) int) {
		clear(adding)
		for _, i := range members {
			adding[s.Label(i)]++
		}
		total := 0
		for label, more := range adding {
			if taken[label]+more >= counts[label] {
				return // it would leave the class nothing to train on, or was taken already
			}
			total += worth(label, more)
		}
		if total > 0 && !held[members[0]] {
			for _, i := range members {
				held[i] = true
				taken[s.Label(i)]++
			}
		}
	}
	for _, members := range groups {
		offer(members, func(label, more int) int {
			lacking := max(int(math.Round(fraction*float64(counts[label]))), 1) - taken[label]
			return lacking*lacking - (lacking-more)*(lacking-more)
		})
	}
	// A class whose groups are all too large gives its smallest rather than none.
	slices.SortStableFunc(groups, func(a, b []int) int { return len(a) - len(b) })
	for _, members := range groups {
		offer(members, func(label, _ int) int { return max(1-taken[label], 0) })
	}
	return held
}

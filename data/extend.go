package data

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Extend adds the images of other, whatever their classes there, with the labels that label gives for each
// one's index: one label, or any number if s is multi-label. Both sets must be prepared alike, or neither.
// The result closes only what s closes.
func (s *Set) Extend(other *Set, label func(i int) []int) (*Set, error) {
	if !reflect.DeepEqual(s.preprocess, other.preprocess) {
		return nil, errors.New("sets that are prepared differently cannot be joined")
	}
	joined := s.with(slices.Concat(s.items, other.items))
	for i := range other.items {
		it, labels := &joined.items[s.Len()+i], distinct(slices.Clone(label(i)))
		switch {
		case len(labels) > 0 && (labels[0] < 0 || labels[len(labels)-1] >= len(s.classes)):
			return nil, fmt.Errorf("the labels of %s must be from 0 to %d", it.Name, len(s.classes)-1)
		case s.multiLabel:
			it.labels = labels
		case len(labels) == 1:
			it.label, it.labels = labels[0], nil
		default:
			return nil, fmt.Errorf("%s needs one label, not %d", it.Name, len(labels))
		}
	}
	if joined.skipped = slices.Concat(s.skipped, other.skipped); s.multiLabel {
		joined.stratify()
	}
	return joined, nil
}

// Pool gives the images of some sets, of which any may be nil, as one set like those of [OpenUnlabelled]. It
// is not prepared, and closes nothing.
func Pool(sets ...*Set) *Set {
	pool := &Set{classes: []string{unlabelledClass}}
	for _, set := range sets {
		if set == nil {
			continue
		}
		for _, it := range set.items {
			pool.items = append(pool.items, item{Example: it.Example})
		}
		pool.skipped = append(pool.skipped, set.skipped...)
	}
	return pool
}

package data

import (
	"context"
	"reflect"
	"slices"
)

// This file serves a caller whose images keep arriving, and who splits them by a rule of its own.

// PrepareSince is [Set.Prepare] with no cache of pixels. It does not read an image again if earlier,
// which may be nil, has one of the same name and was prepared for p.
func (s *Set) PrepareSince(ctx context.Context, earlier *Set, p Preprocess) (*Set, error) {
	found := map[string]*decoded{}
	note := func(prepared *Set) {
		for _, it := range prepared.items {
			found[it.Name] = it.decoded
		}
	}
	if earlier != nil && reflect.DeepEqual(earlier.preprocess, p) {
		note(earlier)
	}
	prepared, err := s.dropping(func(it item) bool { return found[it.Name] != nil }).Prepare(ctx, p, PrepareConfig{CacheBytes: -1})
	if err != nil {
		return nil, err
	}
	note(prepared)
	items := slices.DeleteFunc(slices.Clone(s.items), func(it item) bool { return found[it.Name] == nil })
	for i := range items {
		items[i].decoded = found[items[i].Name]
	}
	return prepared.with(items), nil
}

// NearCopies lists the groups of a prepared set's images that should share a side of a split. It leaves
// out a group that is nearly a whole class, as under a fixed camera, since the other side would have nothing.
func (s *Set) NearCopies() [][]int {
	groups, _ := s.divideLookAlikes(s.nearCopies(), func(int) bool { return false })
	return groups
}

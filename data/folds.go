package data

import (
	"cmp"
	"slices"
)

// Folds gives each image of a prepared set its fold for cross-validation, from 0 to count-1. Each class is
// spread evenly, and what [Set.Split] keeps together shares a fold. Of config it reads Seed and GroupBy.
func (s *Set) Folds(count int, config SplitConfig) ([]int, error) {
	if !s.prepared() {
		return nil, errNotPrepared
	}
	groups, err := s.groups(SplitConfig{Seed: config.Seed, GroupBy: config.GroupBy})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Or(len(b.members)-len(a.members), cmp.Compare(a.key, b.key)) })
	count = max(count, 1)
	folds, taken := make([]int, s.Len()), make([]int, len(s.strata())*count) // [stratum, fold]
	for _, g := range groups {
		ofClass := taken[s.stratum(g.members[0])*count:][:count]
		fold := slices.Index(ofClass, slices.Min(ofClass))
		for _, i := range g.members {
			folds[i] = fold
			taken[s.stratum(i)*count+fold]++
		}
	}
	return folds, nil
}

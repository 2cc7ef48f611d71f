package data

import (
	"slices"

	"github.com/cnn/cnn/internal/nearcopy"
)

// splitShuffled is the split of the runs in checkpoints of format 1, and must not change. Its groups
// are copies, and either named groups or runs of frames; their order depends on their number.
func (s *Set) splitShuffled(own *Set, config SplitConfig) (train, val *Set, err error) {
	if own = own.Without(s.Hashes()); own.Len() > 0 {
		return s, own, nil
	}
	names, err := s.groupNames(config.GroupBy)
	if err != nil {
		return nil, nil, err
	}
	all := nearcopy.NewUnionFind(s.Len())
	for _, members := range s.copies() {
		all.Join(members...)
	}
	if all.JoinNamed(names); slices.Max(names) == "" {
		frames := nearcopy.NewUnionFind(s.Len())
		s.joinFrames(frames, func(int, int) bool { return true })
		for _, members := range s.lookAlikeGroups(frames) {
			all.Join(members...)
		}
	}
	var groups []group
	for _, members := range all.Groups() {
		groups = append(groups, group{members: members})
	}
	newRandom(config.Seed, forSplitting, 0).Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	train, val = s.holdOut(groups, config.Fraction)
	return train, val, nil
}

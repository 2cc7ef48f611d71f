package data

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/cnn/cnn/internal/nearcopy"
)

// SavedSplit is what a checkpoint of format 1 tells of its run's split. That split went by thumbnails,
// which differ by a level from one decoder to the next, so it cannot simply be made again.
type SavedSplit struct {
	TrainedOn []Hash          // the run's training images and its source model's, if it stores them
	IsTrain   func(*Set) bool // tells the run's training images by their digest
}

// findSavedSplit takes the saved hashes if they give the split, and else tries the splits that the run
// may have made. If the images have changed, none fits, and it returns the likeliest.
func (s *Set) findSavedSplit(own *Set, config SplitConfig) (train, val *Set, err error) {
	if own = own.Without(s.Hashes()); own.Len() > 0 {
		return s, own, nil
	}
	names, err := s.groupNames(config.GroupBy)
	if err != nil {
		return nil, nil, err
	}
	trained := setOf(config.Saved.TrainedOn)
	if train, val = s.partition(func(i int) bool { return trained[s.items[i].hash] }); config.Saved.IsTrain(train) {
		return train, val, nil
	}
	if slices.Max(names) != "" {
		train, val = s.splitShuffled(names, nil, config)
		return train, val, nil
	}
	train = nil
	for frames := range s.possibleFrames() {
		maybeTrain, maybeVal := s.splitShuffled(names, s.lookAlikeGroups(frames), config)
		if config.Saved.IsTrain(maybeTrain) {
			return maybeTrain, maybeVal, nil
		} else if train == nil {
			train, val = maybeTrain, maybeVal
		}
	}
	return train, val, nil
}

// possibleFrames yields the runs of frames as this decoder has them, and then with the closest calls
// decided the other way, in every combination that a minute's work allows.
func (s *Set) possibleFrames() iter.Seq[nearcopy.UnionFind] {
	const mostTries, mostImagesTried = 1 << 12, 50_000_000
	certain, calls := nearcopy.NewUnionFind(s.Len()), []nearcopy.CloseCall(nil)
	byClass, thumbnails := s.thumbnails()
	for _, members := range byClass {
		calls = append(calls, certain.JoinClearFrames(members, thumbnails)...)
	}
	slices.SortStableFunc(calls, func(a, b nearcopy.CloseCall) int {
		return cmp.Compare(math.Abs(a.Difference-1), math.Abs(b.Difference-1))
	})
	return func(yield func(nearcopy.UnionFind) bool) {
		for reversed := range min(1<<min(len(calls), 30), mostTries, 1+mostImagesTried/s.Len()) { // a bit for each call
			frames := slices.Clone(certain)
			for k, call := range calls {
				if joins := call.Difference <= 1; joins != (reversed>>k&1 == 1) {
					frames.Join(call.I, call.J)
				}
			}
			if !yield(frames) {
				return
			}
		}
	}
}

// splitShuffled is the split of format 1, and must not change. Its groups are copies, and either
// named groups or runs of frames; their order depends on their number.
func (s *Set) splitShuffled(names []string, frames [][]int, config SplitConfig) (train, val *Set) {
	all := nearcopy.NewUnionFind(s.Len())
	for _, members := range slices.Concat(s.copies(), frames) {
		all.Join(members...)
	}
	all.JoinNamed(names)
	var groups []group
	for _, members := range all.Groups() {
		groups = append(groups, group{members: members})
	}
	newRandom(config.Seed, forSplitting, 0).Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	return s.holdOut(groups, config.Fraction)
}

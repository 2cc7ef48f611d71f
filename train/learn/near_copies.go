package learn

import (
	"context"
	"slices"
	"strings"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
)

// fingerprinted is a round's images as a prepared set, by which near copies are found.
type fingerprinted struct {
	set     *data.Set
	indices map[imageID]int
}

// fingerprint decodes those of the examples that the last round did not.
func (r *round) fingerprint(ctx context.Context, examples []example, p data.Preprocess) error {
	set, err := setOf(examples)
	if err == nil {
		set, err = set.PrepareSince(ctx, r.prints.set, p)
	}
	if err != nil {
		return err
	}
	r.prints = fingerprinted{set, make(map[imageID]int, set.Len())}
	for i := range set.Len() {
		r.prints.indices[imageID(set.Name(i))] = i
	}
	return nil
}

func (f fingerprinted) subset(examples []example) *data.Set {
	var indices []int
	for _, e := range examples {
		if i, found := f.indices[e.id]; found {
			indices = append(indices, i)
		}
	}
	return f.set.Subset(indices)
}

// joinNearCopies moves each group of near copies to the side of one of its members.
func (r *round) joinNearCopies(ctx context.Context) error {
	examples := slices.Concat(r.training, r.heldOut)
	slices.SortFunc(examples, func(a, b example) int { return strings.Compare(string(a.id), string(b.id)) })
	if err := r.fingerprint(ctx, examples, r.backbone.Preprocess()); err != nil {
		return err
	}
	set, leaders := r.prints.set, map[imageID]imageID{}
	for _, members := range set.NearCopies() {
		// An id's first digits decide its side, so the others choose the member.
		leader := slices.MinFunc(members, func(i, j int) int { return strings.Compare(set.Name(i)[sideDigits:], set.Name(j)[sideDigits:]) })
		for _, i := range members {
			leaders[imageID(set.Name(i))] = imageID(set.Name(leader))
		}
	}
	r.split(examples, leaders)
	return nil
}

// unseenBy keeps the images that the model has not trained on, nor on a near copy.
func (f fingerprinted) unseenBy(model *nn.Model, examples []example) []example {
	trained, seen := map[data.Hash]bool{}, model.Seen
	for _, hash := range model.TrainedOn {
		trained[hash] = true
	}
	seen.TrainedOn = nil
	for _, e := range examples { // The set knows an image by its file alone.
		if trained[e.hashes[0]] || trained[e.hashes[1]] {
			seen.TrainedOn = append(seen.TrainedOn, e.hashes[0])
		}
	}
	unseen, kept := f.subset(examples).Unseen(seen), map[imageID]bool{}
	for i := range unseen.Len() {
		kept[imageID(unseen.Name(i))] = true
	}
	return slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !kept[e.id] })
}

package learn

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/train"
)

// example is a stored image as one round sees it.
type example struct {
	id     imageID
	label  string
	read   func() ([]byte, error)
	hashes [2]data.Hash // of its file and of its pixels: a model may know it by either
}

// round is the images at one moment, and the models that are built and compared on them.
type round struct {
	*Learner
	all       []example // also those that wait
	classes   []string  // those that do not wait
	training  []example // of those classes
	heldOut   []example // of any class
	sides     sides
	labelling int64

	backbone *train.Backbone // nil until prepare
}

func (l *Learner) newRound(ctx context.Context) (*round, error) {
	images, err := l.store.snapshot()
	if err != nil {
		return nil, err
	}
	r := &round{Learner: l, all: l.readable(ctx, images)}
	if r.sides, err = l.folder.journal.sides(ctx, l.config.Rules); err != nil {
		return nil, err
	}
	for _, class := range r.sides.classes(images) {
		if class.Waiting {
			l.config.Log.Warn("a class waits for more images", "class", class.Label, "train", class.Train, "held_out", class.HeldOut)
		} else {
			r.classes = append(r.classes, class.Label)
		}
	}
	r.split(r.all, nil)
	return r, nil
}

// split gives each example the side of its leader, or else its own.
func (r *round) split(examples []example, leaders map[imageID]imageID) {
	r.training, r.heldOut = nil, nil
	for _, e := range examples {
		if r.sides.holdsOut(cmp.Or(leaders[e.id], e.id)) {
			r.heldOut = append(r.heldOut, e)
		} else if r.has(e.label) {
			r.training = append(r.training, e)
		}
	}
}

// saveLabelling logs the held-out images' labels, which are trusted once a build of this round is the best.
func (r *round) saveLabelling(ctx context.Context) (err error) {
	labels := labelling{}
	for _, e := range r.heldOut {
		if r.has(e.label) {
			labels[e.id] = e.label
		}
	}
	r.labelling, err = r.folder.journal.addLabelling(ctx, labels)
	return err
}

func (r *round) has(class string) bool {
	_, found := slices.BinarySearch(r.classes, class)
	return found
}

// readable lists the images in the order of their ids, and takes out of images any that are damaged.
func (l *Learner) readable(ctx context.Context, images map[imageID]stored) (examples []example) {
	for _, id := range slices.Sorted(maps.Keys(images)) {
		image := images[id]
		examples = append(examples, example{id, image.label, func() ([]byte, error) { return l.store.read(id, image) }, l.hashes[id]})
	}
	unhashed := func(e example) bool { return e.hashes == [2]data.Hash{} }
	_ = each(len(examples), runtime.GOMAXPROCS(0), func(i int) (err error) {
		if e := &examples[i]; unhashed(*e) && ctx.Err() == nil {
			if e.hashes, err = hashesOf(*e); err != nil {
				l.config.Log.Warn("skipped an image", "file", images[e.id].path, "reason", err)
			}
		}
		return nil
	})
	for _, e := range examples {
		if l.hashes[e.id] = e.hashes; unhashed(e) {
			delete(images, e.id)
		}
	}
	return slices.DeleteFunc(examples, unhashed)
}

// setOf names each image by its id.
func setOf(examples []example) (*data.Set, error) {
	list := make([]data.Example, len(examples))
	for i, e := range examples {
		list[i] = data.Example{Name: string(e.id), Class: e.label, Read: e.read}
	}
	return data.New(list)
}

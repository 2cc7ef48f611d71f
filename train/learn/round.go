package learn

import (
	"context"
	"maps"
	"runtime"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/nn"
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
	stored    int       // all the images, with those that wait
	classes   []string  // those that do not wait
	training  []example // of those classes
	heldOut   []example // of any class
	labelling int64

	backbone *train.Backbone // nil until prepare
}

func (l *Learner) newRound(ctx context.Context) (*round, error) {
	images, err := l.store.snapshot()
	if err != nil {
		return nil, err
	}
	r := &round{Learner: l, stored: len(images)}
	examples := l.readable(ctx, images)
	for _, class := range l.config.classes(images) {
		if class.Waiting {
			l.config.Log.Warn("a class waits for more images", "class", class.Label, "train", class.Train, "held_out", class.HeldOut)
		} else {
			r.classes = append(r.classes, class.Label)
		}
	}
	labels := labelling{}
	for _, e := range examples {
		switch heldOut := l.config.holdsOut(e.id); {
		case heldOut && r.has(e.label):
			labels[e.id] = e.label
			fallthrough
		case heldOut:
			r.heldOut = append(r.heldOut, e)
		case r.has(e.label):
			r.training = append(r.training, e)
		}
	}
	r.labelling, err = l.folder.journal.addLabelling(ctx, labels)
	return r, err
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

// unseenBy keeps the images that none of the models has trained on.
func unseenBy(examples []example, models ...*nn.Model) []example {
	seen := map[data.Hash]bool{}
	for _, model := range models {
		for _, hash := range model.TrainedOn {
			seen[hash] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return seen[e.hashes[0]] || seen[e.hashes[1]] })
}

// setOf names each image by its id.
func setOf(examples []example) (*data.Set, error) {
	list := make([]data.Example, len(examples))
	for i, e := range examples {
		list[i] = data.Example{Name: string(e.id), Class: e.label, Read: e.read}
	}
	return data.New(list)
}

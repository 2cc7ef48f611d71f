package train

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
)

// This file picks the unlabelled images that are worth the teacher's time, by uncertainty sampling.

// poolFactor is how many images are looked at for each that is chosen. The least certain of very many
// would be the blank frames and other oddities.
const poolFactor = 3

// gatherUnlabelled reads a sample of the unlabelled images into the pool.
func (r *run) gatherUnlabelled(ctx context.Context) error {
	t := r.teaching
	pool, err := r.sampleUnlabelled(ctx, poolFactor*t.Most)
	if t.pool = t.labelled.Subset(nil); err == nil && pool.Len() > 0 {
		t.pool, err = r.readUnlabelled(ctx, pool)
	}
	if err != nil {
		return fmt.Errorf("the unlabelled images: %w", err)
	}
	switch {
	case r.saved == nil:
		t.Planned = min(t.pool.Len(), t.Most)
	case t.chosen().Len() < len(t.Chosen) || t.pool.Len() < t.Planned:
		return r.cannotResume(fmt.Errorf("some of its %d unlabelled images are no longer among those given", t.Planned))
	}
	if t.Planned == 0 && t.labelled.Len() < 100*len(t.teacher.Labels) {
		r.hooks.notef("On so few images the student will most likely fall well short of its teacher; unlabelled ones would help.")
	}
	return nil
}

// sampleUnlabelled gives at most so many of all the sources' images.
func (r *run) sampleUnlabelled(ctx context.Context, most int) (*data.Set, error) {
	var sets []*data.Set
	for _, source := range r.unlabelled {
		images, err := source(ctx, most, r.teaching.Began)
		if err != nil {
			return nil, err
		}
		sets = append(sets, images)
	}
	sample, _ := data.Pool(sets...).StablePerClass(most, r.seed)
	return sample, nil
}

// readUnlabelled prepares the images, and drops those that repeat others or would give held-out images away.
func (r *run) readUnlabelled(ctx context.Context, images *data.Set) (*data.Set, error) {
	pre := r.model.Preprocess
	images, err := images.Prepare(ctx, pre, data.PrepareConfig{Progress: r.hooks.counter("Reading unlabelled images"), Ranks: r.ranks})
	if err != nil {
		return nil, err
	}
	r.noteSkipped(r.images, images)
	read := images.Len()
	for _, heldOut := range append([]*data.Set{r.images.val, r.images.calibration}, r.keptOut...) {
		if heldOut == nil || heldOut.Len() == 0 {
			continue
		}
		if heldOut, err = heldOut.Prepare(ctx, pre, data.PrepareConfig{CacheBytes: -1, Ranks: r.ranks}); err != nil {
			return nil, err
		}
		if images, err = images.Grouped(r.groupBy).Apart(heldOut.Grouped(r.groupBy), ""); err != nil {
			return nil, err
		}
	}
	if count := read - images.Len(); count > 0 {
		r.hooks.notef("%d of %d unlabelled images are left out: they are copies or near copies of held-out images, or in a group with one.", count, read)
	}
	images = images.Without(r.images.train.Hashes())
	return withHashes(images, images.Hashes()), nil
}

// withHashes gives one image for each of the hashes that the set has, in their order.
func withHashes(images *data.Set, hashes []data.Hash) *data.Set {
	places := map[data.Hash]int{}
	for i, hash := range slices.Backward(images.Hashes()) {
		places[hash] = i
	}
	var rows []int
	for _, hash := range hashes {
		if row, found := places[hash]; found {
			rows = append(rows, row)
			delete(places, hash)
		}
	}
	return images.Subset(rows)
}

// chosen gives the unlabelled images that the teacher is to label.
func (t *teaching) chosen() *data.Set { return withHashes(t.pool, t.Chosen) }

// chooseUnlabelled takes the images of which the student, with its head fitted to the labelled ones, is least
// sure. On the others it already answers as the teacher would. A student with random weights takes any.
func (r *run) chooseUnlabelled(ctx context.Context) error {
	t := r.teaching
	order, margins := rand.New(rand.NewPCG(r.seed, 0)).Perm(t.pool.Len()), make([]float64, t.pool.Len())
	if r.pretrained {
		network, err := graph.Of(r.model)
		if err != nil {
			return err
		}
		how := pass{task: "Choosing unlabelled images", precision: r.device.TrainingPrecision()}
		if err := r.infer(ctx, how, network, t.pool, func(image int, logits []float32) { margins[image] = margin(r.model.OutputKind(), logits) }); err != nil {
			return err
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(margins[a], margins[b]) })
	t.Chosen = t.pool.Subset(order[:t.Planned]).Hashes()
	return nil
}

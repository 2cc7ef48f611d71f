package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// This file runs the teacher, and compares the student with it.

// askTeacher gets the logits that are lacking. Under a time budget each kind of image has until a share of
// it has passed, so that the student keeps the rest.
func (r *run) askTeacher(ctx context.Context) error {
	t, shuffled := r.teaching, func(images *data.Set) *data.Set {
		return images.Subset(rand.New(rand.NewPCG(r.seed, 1)).Perm(images.Len()))
	}
	labelled := t.labelled
	if present := len(t.teacher.Labels) - len(labelled.AbsentClasses()); labelled.Len() > t.Most && t.known == nil {
		labelled, _ = labelled.StablePerClass(max(t.Most/max(present, 1), 1), r.seed)
	}
	labelledUntil := 0.65
	if t.Planned > 0 {
		labelledUntil = 0.4
	}
	narrow := pass{precision: r.device.FrozenPrecision()}
	scoring := narrow
	if r.time == 0 { // Its score is then that of an evaluation.
		scoring = r.narrowScoring(t.teacher, r.images.val)
	}
	r.clock.nextCheckpoint = r.began.Add(r.checkpointEvery)
	for _, each := range []struct {
		images *data.Set
		name   string
		how    pass
		until  float64
	}{
		{shuffled(r.images.val), "held-out", scoring, 0.3},
		{shuffled(labelled), "labelled", narrow, labelledUntil},
		{t.chosen(), "unlabelled", narrow, 0.65},
	} {
		each.how.task = "Running the teacher on " + each.name + " images"
		err := r.ask(ctx, each.how, each.images, each.until)
		if errors.Is(err, errTimeIsUp) {
			r.hooks.notef("The teacher has had time for %d of %d %s images.", t.answered(each.images).Len(), each.images.Len(), each.name)
		} else if err != nil {
			return fmt.Errorf("the teacher: %w", err)
		}
	}
	return nil
}

var errTimeIsUp = errors.New("the teacher's time is up")

// ask runs the teacher on those of the images that it has not answered. It passes over any that it cannot read.
func (r *run) ask(ctx context.Context, how pass, images *data.Set, until float64) error {
	t := r.teaching
	for i, hash := range images.Hashes() {
		if logits, found := t.known[images.Name(i)]; found {
			t.keep(hash, logits)
		}
	}
	if images = images.Without(t.Answered); images.Len() == 0 {
		return nil
	}
	config := data.PrepareConfig{CacheBytes: heldOutCacheBytes(), Progress: r.hooks.counter("Reading images for the teacher"), Ranks: r.ranks}
	images, err := images.Prepare(ctx, t.teacher.Preprocess, config)
	if _, unreadable := errors.AsType[*data.UnreadableError](err); unreadable && len(t.Answered) > 0 { // A resumed run meets those again, and alone.
		r.hooks.notef("The teacher passes over some images: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	network, err := graph.Of(t.teacher)
	if err != nil {
		return err
	}
	asking, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	hashes := images.Hashes()
	use := func(image int, logits []float32) {
		if slices.ContainsFunc(logits, func(logit float32) bool { return !sane(float64(logit)) }) {
			stop(fmt.Errorf("its output for %s is not finite", images.Name(image)))
			return
		}
		t.keep(hashes[image], slices.Clone(logits))
		r.clock.lastStep = time.Now()
		if r.checkpointIfDue(); r.time == 0 || image == len(hashes)-1 {
			return
		}
		if spent, err := fromRank0(r.ranks, r.elapsed().Seconds()/r.time.Seconds()); err != nil {
			stop(err)
		} else if spent > until {
			stop(errTimeIsUp)
		}
	}
	err = r.infer(asking, how, network, images, use)
	if cause := context.Cause(asking); cause != nil && ctx.Err() == nil {
		return cause
	}
	return err
}

func (t *teaching) keep(image data.Hash, logits []float32) {
	if t.answers[image] == nil {
		t.answers[image], t.Answered = logits, append(t.Answered, image)
	}
}

// answered keeps the images for which there are logits of the teacher's.
func (t *teaching) answered(images *data.Set) *data.Set { return images.Subset(t.answeredRows(images)) }

func (t *teaching) answeredRows(images *data.Set) (rows []int) {
	for i, hash := range images.Hashes() {
		if t.answers[hash] != nil {
			rows = append(rows, i)
		}
	}
	return rows
}

// teacherTime is about how long the teacher will take.
func (r *run) teacherTime() time.Duration {
	t := r.teaching
	return r.timeOf(float64(r.images.val.Len()+min(t.labelled.Len(), t.Most)+t.Planned) * costOf(t.teacher))
}

// Distillation says how a student compares with its teacher.
type Distillation struct {
	// Teacher is its score on the held-out images, or on those that a time budget left room for. It is nil
	// if there are none.
	Teacher *Evaluation
	// Agreement is the share of those images to which both give the same answer.
	Agreement float64
	// Unlabelled is the number of such images that the student learnt from.
	Unlabelled int
	// The speeds are from [ImagesPerSecond].
	ImagesPerSecond, TeacherImagesPerSecond float64
}

// compareWithTeacher tells the hook of the finished student.
func (r *run) compareWithTeacher(ctx context.Context) (err error) {
	t := r.teaching
	if r.hooks.Distilled == nil {
		return nil
	}
	result := Distillation{Unlabelled: r.images.train.Len() - t.labelled.Len()}
	if rows := t.answeredRows(r.images.val); len(rows) > 0 {
		images, kept := r.images.val.Subset(rows), new(keptOutputs)
		for _, hash := range images.Hashes() {
			kept.logits = append(kept.logits, t.answers[hash]...)
		}
		if result.Teacher, err = r.score(ctx, pass{outputs: kept}, t.teacher, images); err != nil {
			return err
		}
		agreed := 0
		for i, row := range rows {
			if slices.Equal(result.Teacher.given(t.teacher, i), r.scores.given(r.model, row)) {
				agreed++
			}
		}
		result.Agreement = ratio(agreed, len(rows))
	}
	if result.ImagesPerSecond, err = r.imagesPerSecond(r.model); err != nil {
		return err
	}
	if err := r.timeTeacher(); err != nil {
		return err
	}
	result.TeacherImagesPerSecond = t.teacherRate
	r.hooks.Distilled(result)
	return nil
}

// timeTeacher does so once, and only if a hook is to be told.
func (r *run) timeTeacher() (err error) {
	if t := r.teaching; t.teacherRate == 0 && r.hooks.Distilled != nil {
		t.teacherRate, err = r.imagesPerSecond(t.teacher)
	}
	return err
}

// given lists, in order, the classes that the evaluation's model gave an image.
func (e *Evaluation) given(model *nn.Model, image int) []int {
	if !model.MultiLabel {
		return []int{e.Answers[image].Predicted}
	}
	classes := len(model.Labels)
	return slices.Sorted(slices.Values(model.PassingLabels(e.probabilities[image*classes:][:classes])))
}

// borrowCalibration serves a student that has no images to be calibrated on. It has learnt the teacher's
// logits, so the teacher's temperature and thresholds roughly hold for it.
func (r *run) borrowCalibration() {
	t := r.teaching
	r.model.Temperature = float32(math.Max(t.logitScale()*float64(t.temperature()), 1e-3))
	r.model.LabelThresholds = slices.Clone(t.teacher.LabelThresholds)
	r.rescoreLabels()
	r.hooks.notef("The student takes over the teacher's calibration: its own takes %d validation images, and a test part does not count.", fewestToCalibrate)
}

package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/classname"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/nn"
)

// Distill makes a small, fast model with a teacher's classes, which learns from the teacher's outputs on the
// images and on any [Unlabelled] ones. The teacher runs at most once on each image, and is left unchanged.
//
// Unless [Student] or the setting arch names the student, it is a small pretrained network of the zoo, which
// is downloaded if need be. It gets its own calibration, thresholds and novelty score, for the teacher's targets of
// [Recall] too. [Hooks.Distilled] is told how the two compare.
func Distill(ctx context.Context, teacher *nn.Model, images *data.Set, options ...Option) (*nn.Model, error) {
	return distill(ctx, &teaching{teacher: teacher}, images, options)
}

// distillSettings are the options that only [Distill] heeds.
type distillSettings struct {
	student       *nn.Model
	unlabelled    []ImageSource
	keptOut       []*data.Set
	teacherImages int
}

// Student has [Distill] start from a trained model, which it leaves unchanged.
func Student(model *nn.Model) Option { return apply(func(s *settings) { s.student = model }) }

// Unlabelled gives [Distill] more images for the teacher to label. Their own classes are ignored, and copies
// of held-out images are left out. It may be given several times.
func Unlabelled(images *data.Set) Option {
	return UnlabelledFrom(func(context.Context, int, time.Time) (*data.Set, error) { return images, nil })
}

// An ImageSource fetches images from where they keep arriving, such as a stream. It need give no more than most,
// and may give nil if there are none. So that a resumed run gets the same again, asOf is when the run first began.
// What it opens stays its own to close, after the run.
type ImageSource func(ctx context.Context, most int, asOf time.Time) (*data.Set, error)

// UnlabelledFrom is [Unlabelled] for images that have yet to be fetched.
func UnlabelledFrom(source ImageSource) Option {
	return apply(func(s *settings) { s.unlabelled = append(s.unlabelled, source) })
}

// KeepOut names images besides the run's own held-out ones whose copies [Distill] must not take from the
// [Unlabelled] images: a test set that is kept elsewhere, say.
func KeepOut(images *data.Set) Option {
	return apply(func(s *settings) { s.keptOut = append(s.keptOut, images) })
}

// TeacherImages has the teacher label at most n of the labelled images, and n of the unlabelled ones. With 0, its
// cost decides. It is scored on the held-out images besides.
func TeacherImages(n int) Option {
	return func(s *settings) error {
		if s.teacherImages = n; n < 0 {
			return &SettingError{"teacher-images", fmt.Sprint(n), errors.New("it cannot be negative")}
		}
		return nil
	}
}

// teaching is a run's part that only distillation has.
type teaching struct {
	teacher *nn.Model
	known   map[string][]float32 // its logits by the images' names, where the caller has them already
	answers map[data.Hash][]float32
	lessons
	teacherRate float64 // images a second; 0 until it is timed

	ownSeen  data.Seen // what the student had met, apart from its teacher
	labelled *data.Set // the training images, before the unlabelled ones join them
	pool     *data.Set // the unlabelled images that may be chosen
}

// lessons is what a checkpoint keeps of teaching, besides the teacher's logits.
type lessons struct {
	Teacher  string      `json:"teacher"` // its version
	Began    time.Time   `json:"began"`
	Most     int         `json:"most"`     // as in [TeacherImages]
	Planned  int         `json:"planned"`  // how many of the pool are chosen
	Chosen   []data.Hash `json:"chosen"`   // the most useful first
	Answered []data.Hash `json:"answered"` // in the order of the logits
	Done     bool        `json:"done"`     // the teacher is needed no more
}

func distill(ctx context.Context, t *teaching, images *data.Set, options []Option) (*nn.Model, error) {
	if t.teacher == nil {
		return nil, errors.New("distilling needs a teacher")
	}
	return train(ctx, images, options, func(r *run) error {
		if err := cmp.Or(t.teacher.Validate(), t.teacher.CheckClasses(r.chosen.Classes()), checkScorable(t.teacher, r.chosen)); err != nil {
			return fmt.Errorf("the teacher: %w", err)
		}
		if _, err := r.chosen.Match(t.teacher.Labels); err != nil {
			return fmt.Errorf("the teacher: %w", err)
		}
		if r.teaching = t; r.freeze == autoFreeze {
			return &SettingError{"freeze", r.freeze, errors.New("it is for fine-tuning; name a layer, none or backbone")}
		}
		if err := r.openLessons(); err != nil {
			return err
		}
		if tests := images.Only(data.Test); tests.Len() > 0 && images.Only(data.Validation).Len() > 0 { // The run does not read these.
			r.keptOut = append(r.keptOut, tests)
		}
		if err := r.buildStudent(ctx); err != nil {
			return err
		}
		t.ownSeen, r.model.Seen = r.model.Seen, t.teacher.Seen.Clone() // What the teacher has learnt may reach the student.
		r.model.TrainedOn = append(r.model.TrainedOn, t.ownSeen.TrainedOn...)
		r.model.Fingerprints = append(r.model.Fingerprints, t.ownSeen.Fingerprints...)
		return nil
	})
}

// openLessons starts them, or takes them from the checkpoint.
func (r *run) openLessons() error {
	t := r.teaching
	t.answers = map[data.Hash][]float32{}
	if r.saved == nil {
		began, err := fromRank0(r.ranks, r.began.UnixMilli())
		t.lessons = lessons{Teacher: t.teacher.Version(), Began: time.UnixMilli(began + 1), Most: cmp.Or(r.teacherImages, affordableImages(t.teacher))}
		return err
	}
	saved, logits, classes := r.saved.state.Lessons, r.saved.model.Optimiser[teacherLogits], len(t.teacher.Labels)
	switch {
	case saved == nil:
		return r.cannotResume(errors.New("its run had no teacher"))
	case saved.Teacher != t.teacher.Version():
		return r.cannotResume(errors.New("the teacher changed"))
	case len(logits) != len(saved.Answered)*classes || saved.Most < 1 || saved.Planned < 0:
		return r.cannotResume(errors.New("its record of the teacher's answers is damaged"))
	}
	t.lessons = *saved
	for i, hash := range t.Answered {
		t.answers[hash] = logits[i*classes:][:classes]
	}
	return nil
}

// teacherLogits names them among a checkpoint's tensors.
const teacherLogits = "teacher.logits"

// saveAnswers adds the teacher's logits to a checkpoint, so that a resumed run need not ask again.
func (t *teaching) saveAnswers(checkpoint *nn.Model) {
	if checkpoint.Optimiser == nil {
		checkpoint.Optimiser = map[string][]float32{}
	}
	for _, hash := range t.Answered {
		checkpoint.Optimiser[teacherLogits] = append(checkpoint.Optimiser[teacherLogits], t.answers[hash]...)
	}
}

// prepareTeaching completes the run's images, once the labelled ones are read and split.
func (r *run) prepareTeaching(ctx context.Context) (err error) {
	t, images := r.teaching, r.images
	if r.calibrates && images.valName == "test" && images.calibration == nil { // The student can be calibrated on what only the teacher has learnt.
		seen := r.model.Seen
		r.model.Seen = t.ownSeen
		if err := r.setAsideForCalibration(ctx, images, nil); err != nil {
			return err
		}
		r.model.Seen = seen
	}
	for _, set := range []**data.Set{&images.train, &images.val, &images.calibration} {
		if *set == nil {
			continue
		}
		if *set, err = (*set).Match(t.teacher.Labels); err != nil {
			return err
		}
	}
	if len(t.teacher.TrainedOn) == 0 && images.val.Len() > 0 {
		r.hooks.notef("The teacher has no hashes of its training images; if any are among the held-out ones, both scores flatter.")
	}
	t.labelled = images.train
	r.inheritRecall()
	return r.gatherUnlabelled(ctx)
}

// inheritRecall adds the teacher's targets to the run's own.
func (r *run) inheritRecall() {
	for _, each := range r.teaching.teacher.Recall {
		own, inherited := r.recall, recallTarget{each.Class, each.Target}
		if slices.ContainsFunc(own, func(t recallTarget) bool { return classname.Key(t.class) == classname.Key(each.Class) }) {
			continue
		}
		r.recall = []recallTarget{inherited}
		if _, lacking := r.targetWithout(r.images.forThresholds()); lacking {
			r.hooks.notef("The student will lack the teacher's threshold for %v, since no validation image is of that class; cnn threshold can add it.", inherited)
			r.recall = nil
		}
		r.recall = append(own, r.recall...)
	}
}

// teach has the teacher label the images, and adds the chosen unlabelled ones to the training images.
func (r *run) teach(ctx context.Context) error {
	t := r.teaching
	r.sourceSeen = t.ownSeen
	if len(t.Chosen) < t.Planned {
		if err := r.chooseUnlabelled(ctx); err != nil {
			return err
		}
	}
	if !t.Done {
		if err := r.askTeacher(ctx); err != nil {
			return err
		}
	}
	if chosen := t.answered(t.chosen()); chosen.Len() > 0 {
		hashes := chosen.Hashes()
		joined, err := t.labelled.Extend(chosen, func(i int) []int { return t.labelsOf(t.answers[hashes[i]]) })
		if err != nil {
			return err
		}
		if r.images.train = joined; r.hashes {
			r.model.Seen = r.model.After(joined, r.images.val)
		}
	}
	if !t.Done {
		r.clearHead()
		t.Done = true
	}
	if r.time > 0 { // A slow teacher's timing must not come after the budget is spent.
		return r.timeTeacher()
	}
	return nil
}

// labelsOf gives the teacher's answer, in the form of the labelled images' labels.
func (t *teaching) labelsOf(logits []float32) []int {
	if !t.labelled.MultiLabel() {
		return []int{t.teacher.OutputKind().Answer(logits)}
	}
	probabilities := make([]float32, len(logits))
	nn.MultiLabel.Probabilities(probabilities, logits, t.teacher.Temperature)
	return t.teacher.PassingLabels(probabilities)
}

// familiar gives the images that define what is not novel. Unlabelled ones may show anything, so they
// only stand in for the classes that have no others.
func (t *teaching) familiar(all *data.Set) *data.Set {
	counts := t.labelled.Counts()
	var rows []int
	for i := range all.Len() {
		if i < t.labelled.Len() || all.Label(i) != data.NoLabel && counts[all.Label(i)] == 0 {
			rows = append(rows, i)
		}
	}
	return all.Subset(rows)
}

// affordableImages is the default of [TeacherImages]: about 4,400 for the default fine-tune, and 11,000 for ResNet-18.
func affordableImages(teacher *nn.Model) int {
	const budget, forEachClass, most = 2e13, 20, 100_000
	return int(min(math.Max(budget/costOf(teacher), forEachClass*float64(len(teacher.Labels))), most))
}

// costOf is about how many multiplications a model takes for an image.
func costOf(model *nn.Model) float64 { return max(graph.Multiplications(model, 0), 1) }

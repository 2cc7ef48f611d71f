package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/setting"
	"github.com/cnn/cnn/nn"
	"github.com/cnn/cnn/zoo"
)

// This file is the policy for the student and how it learns; docs/distill.md tabulates it.

const (
	// DefaultStudent is what [Distill] starts from when it is given no [Student].
	DefaultStudent = "zoo/mobilenetv4_small"
	// digitStudent takes its place on small grey images, for a teacher that is not far larger.
	digitStudent = "zoo/lenet5"

	studentSide, smallestStudentSide = 128, 64
)

// buildStudent takes the profile, and sets the run's model.
func (r *run) buildStudent(ctx context.Context) (err error) {
	teacher, from := r.teaching.teacher, r.student
	suggest(r.settings, "light-on-dark", &r.lightOnDark, teacher.Preprocess.LightOnDark)
	if teacher.Preprocess.Fit == data.Pad {
		suggest(r.settings, "fit", &r.fit, string(data.Pad))
	}
	if r.given["arch"] {
		if from != nil {
			return &SettingError{"arch", r.arch, setting.Errorf("it names a student with random weights; leave it out, or leave out %s", setting.Name("to"))}
		}
		return r.buildNew(ctx, nil, teacher.Labels)
	}
	if err := r.refuseScratchSettings(); err != nil {
		return err
	}
	side := studentSide
	r.takeProfile(data.Preprocess{Height: side, Width: side, Channels: 3, Fit: data.Fit(r.fit)})
	if side = min(side, enlargedSide(r.profile)); from == nil {
		if from, side, err = r.chooseStudent(ctx, side); err != nil {
			return err
		}
	}
	pre := r.transferInput(r.profile, from)
	if !r.given["size"] && takesAnySize(from) && side < min(pre.Height, pre.Width) {
		r.size = studentSize(side, r.profile)
	}
	return r.adapt(from, teacher.Labels, r.shaped(pre))
}

// studentSize lengthens the side on which the images are longer. Pixels are what a small network lacks most.
func studentSize(side int, images data.Profile) size {
	const step = 32 // the stride of the usual backbones
	switch {
	case side < studentSide:
	case images.Width > images.Height:
		return size{side, side + step}
	case images.Height > images.Width:
		return size{side + step, side}
	}
	return size{side, side}
}

// chooseStudent opens the default student, and shrinks its input until it costs half as much as the teacher.
func (r *run) chooseStudent(ctx context.Context, side int) (*nn.Model, int, error) {
	network, err := zoo.Architecture(DefaultStudent)
	if err != nil {
		return nil, 0, err
	}
	teacher := r.teaching.teacher
	tooCostly := func() bool {
		outline, err := nn.Measure(network.Network, nn.Shape{H: side, W: side, C: 3}, len(teacher.Labels))
		return err == nil && float64(outline.MultiplyAdds) > costOf(teacher)/2
	}
	for tooCostly() && side > smallestStudentSide {
		side -= 32
	}
	if r.sourceName = DefaultStudent; tooCostly() && smallAndGrey(r.profile) {
		r.sourceName = digitStudent
	}
	r.hooks.notef("The student starts from %s.", r.sourceName)
	model, err := r.download(ctx, r.sourceName)
	if err != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w\n%w", err, setting.Errorf("For a student that is at hand, give it as %s", setting.Name("to")))
	}
	return model, side, err
}

// studentDefaults chooses how the student learns from count images.
func (r *run) studentDefaults(count int) {
	if !r.pretrained {
		r.scratchDefaults(r.profile, count)
		return
	}
	// The student sees its images at another size than it is used to, so batch norm must follow them.
	const fewestForStatistics = 256
	suggest(r.settings, "keep-statistics", &r.keepStatistics, count < fewestForStatistics || r.given["batch"] && r.batch < 16)
	r.given["keep-statistics"] = true
	r.transferDefaults(r.profile, count, r.model, r.gainsColour)

	const budget = 3.6e12 // multiplications in the forward passes of all epochs
	r.loopDefaults(r.profile, count, clamp(int(math.Round(budget/costOf(r.model)/float64(count))), 6, 20), 32, "warp=0.06")
	frozen := r.lowerLayers()
	if frozen == nn.None && !r.gainsColour && count < plentyOfImages {
		frozen = largeMaps(r.model)
	}
	suggest(r.settings, "freeze", &r.freeze, frozen)
}

// clearHead has a new head give every image the teacher's mean logits. The head that was fitted to the labels has
// served to choose images; it is far from the teacher's logits, and its first gradients would spoil the pretrained layers.
func (r *run) clearHead() {
	if layer, isNew := r.newHead(); isNew {
		clear(layer.Weight.Data)
		copy(layer.Bias.Data, r.teaching.softTargets(r.images.train).mean)
	}
}

// learnFromTeacher gives the run's trainer the student's loss, and a cleared head the rate at which it soon catches up.
func (r *run) learnFromTeacher() {
	const headFactor = 6
	trainer := r.trainer
	trainer.objective = r.teaching.softTargets(r.images.train).objective(trainer.objective)
	if layer, isNew := r.newHead(); isNew {
		for i, param := range trainer.plan.Params() {
			if param.Name == layer.Weight.Name {
				trainer.shares[i] *= headFactor
			}
		}
	}
}

// newHead finds a pretrained student's last layer, if that knows few of the teacher's classes.
func (r *run) newHead() (layer graph.Dense, found bool) {
	cut, err := cutAfter(r.model, nn.Backbone)
	if err != nil || !r.pretrained || 2*len(r.kept) >= len(r.model.Labels) {
		return layer, false
	}
	return linearLayer(cut.head)
}

// largeMaps names the layer through which to freeze a deep network so that only those on maps under an eighth
// of the input's height learn. The others take half of a step's time, and have little to gain.
func largeMaps(model *nn.Model) string {
	layers := graph.Layers(model)
	first := slices.IndexFunc(layers, func(layer graph.Node) bool { return 8*layer.Shape.H < model.Input().H })
	if first < 1 || !takesAnySize(model) || 2*len(projections(layers[first:])) < len(projections(layers)) {
		return nn.None
	}
	return layers[first-1].Name
}

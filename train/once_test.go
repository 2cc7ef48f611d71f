package train

import (
	"slices"
	"testing"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/datatest"
	"github.com/cnn/cnn/internal/expect"
	"github.com/cnn/cnn/nn"
)

func TestEachRunReadsALargePhotoOnce(t *testing.T) {
	const count = 12
	photos := datatest.NewPhotos(count)
	images := must(data.OpenFS(photos))
	source := must(Fit(t.Context(), tinyNet(), patches(10, 1, "0", "1"), Size(100, 100), Epochs(1)))
	fit := func(network nn.Layer, options ...Option) {
		must(Fit(t.Context(), network, images, append(options, Epochs(2))...))
	}
	for name, run := range map[string]func(){
		"by default":  func() { fit(nil) },
		"lenet5":      func() { fit(nil, Set("arch", "lenet5")) },
		"padded":      func() { fit(tinyNet(), Size(90, 120), Set("fit", "pad"), Set("channels", 1)) },
		"the rest":    func() { fit(tinyNet(), Set("per-class", 3), Set("val", "rest")) },
		"fine-tuning": func() { must(FineTune(t.Context(), source, images, Epochs(2))) },
		"evaluation":  func() { must(Evaluate(t.Context(), source, images)) },
	} {
		run()
		expect.Equal(t, name+": photos by reads", photos.TakeReads(), map[int]int{1: count})
	}
}

func TestKeptFeaturesChangeNoScoreAndNoSuspect(t *testing.T) {
	model := must(Fit(t.Context(), tinyNet(), patches(10, 1, "red", "green", "blue"), quickly()...))
	images := must(patches(20, 2, "red", "green", "blue").Prepare(t.Context(), model.Preprocess, data.PrepareConfig{}))
	some, _ := images.PerClass(15, 0)
	plain, kept := must(Evaluate(t.Context(), model, some)), must(Evaluate(t.Context(), model, some, KeepFeatures()))
	expect.Equal(t, "answers", kept.Answers, plain.Answers)

	want := must(must(newSettings(nil)).hashedFeatures(t.Context(), model, images, mostFeatures))
	ran := 0
	s := must(newSettings([]Option{FeaturesFrom(kept), Observe(Hooks{Working: func(_ string, _, total int) { ran = total }})}))
	got := must(s.hashedFeatures(t.Context(), model, images, mostFeatures))
	expect.Equal(t, "images run again", ran, 15)
	if !slices.EqualFunc(got.Values, want.Values, func(a, b float32) bool { return max(a-b, b-a) < 1e-5 }) {
		t.Error("kept features differ from those of a pass of their own")
	}
	must(s.hashedFeatures(t.Context(), must(model.Clone()), images, mostFeatures))
	expect.Equal(t, "images run for another model", ran, 60)
}

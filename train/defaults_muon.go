package train

import (
	"math"

	"github.com/cnn/cnn/data"
)

// manyClasses tells sets of many kinds of thing from those of a few, which may differ in any small way.
const manyClasses = 20

// wideSide is the side at which [photoNet] sees images. Its first layer halves 64, so all cost about the same.
func wideSide(images data.Profile) int {
	switch side := math.Sqrt(float64(images.Height * images.Width)); {
	case side <= 28:
		return 28
	case side <= 40:
		return 32
	}
	return 64
}

// wideDefaults chooses how [photoNet] learns from count images: by Muon, as in the speed runs on CIFAR-10.
func (s *settings) wideDefaults(images data.Profile, count int) {
	// The same images in more classes are fewer of each, and take more repeats.
	effort := 4400 * clamp(math.Sqrt(float64(images.Classes)/10), 1, 2)
	if smallAndGrey(images) {
		effort = 5800
	}
	epochs := s.scratchEpochs(effort, count)
	s.loopDefaults(images, count, epochs, 128, wideAugment(images, epochs))
	suggest(s, "label-smoothing", &s.smoothing, 0.2)
	suggest(s, "optimizer", &s.optimizer, "muon")
	s.optimiserDefaults(epochs * count / s.batch)
}

// wideAugment is light in a short run, which has no time to learn its images by heart. It changes light and
// colour and hides parts only among many classes: a few may differ by nothing but their brightness, or one small flaw.
// Colour is the easiest thing to learn an image by. Half of the images keep their hues, for classes that need them.
func wideAugment(images data.Profile, epochs int) string {
	const short = 24
	switch {
	case smallAndGrey(images) && images.Classes > mostGreyClasses:
		return "warp=0.1"
	case smallAndGrey(images):
		return "shift=0.05,cutout=0.3"
	case epochs <= short:
		return "shift=0.06"
	case images.Classes >= manyClasses:
		return "warp=0.12,jitter=0.3,grey=0.2,tint=0.3,invert=0.1,cutout=0.3"
	}
	return "warp=0.12"
}

// muonDefaults is for a run of so many steps from scratch. The rate is a step's size as a share of the
// weights' own, so it suits any network, and a longer run wants it lower.
func (s *settings) muonDefaults(steps int) {
	suggest(s, "lr", &s.lr, rounded(0.15*math.Pow(max(float64(steps)/300, 1), -0.35)))
	suggest(s, "momentum", &s.momentum, 0.6)
	suggest(s, "weight-decay", &s.decay, 0.05)
	suggest(s, "schedule", &s.schedule, "linear")
}

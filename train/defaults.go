package train

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/cnn/cnn/data"
	"github.com/cnn/cnn/internal/backend/device"
	"github.com/cnn/cnn/internal/graph"
	"github.com/cnn/cnn/internal/head"
	"github.com/cnn/cnn/nn"
)

// This file, with defaults_muon.go, source.go and depth.go, is the policy for what the user leaves unsaid. It looks
// at how many images there are, how large, how colourful and how alike, and at what the network costs;
// docs/training.md tabulates it.

const (
	digitNet = "tiny" // for small grey images that are easy to tell apart
	photoNet = "wide" // for all others

	greyNet, plainPhotoNet = "thumbnail", "small" // Checkpoints of earlier releases may have chosen these.
)

// tuning is how a network learns best from scratch. What is zero has not been tuned for it.
type tuning struct {
	effort      float64 // the epochs, times the root of the number of images
	augment     string
	rate, decay float64 // of SGD, at a batch of 64
	triesFlips  bool    // even on small grey images
}

var tunings = map[string]tuning{
	digitNet:      {effort: 1400, augment: "warp=0.07", rate: 0.15, decay: 5e-4},
	greyNet:       {effort: 5800, augment: "shift=0.05,cutout=0.3", rate: 0.15, decay: 5e-4, triesFlips: true},
	plainPhotoNet: {rate: 0.15, decay: 1e-3},
	photoNet:      {rate: 0.15, decay: 1e-3, triesFlips: true},
	"lenet5":      {rate: 0.08, decay: 1e-4},
}

// suggest sets a field unless the user has set its name.
func suggest[T any](s *settings, name string, field *T, value T) {
	if !s.given[name] {
		*field = value
	}
}

func (s *settings) commonDefaults() {
	s.fit, s.freeze, s.augment = string(data.Squash), nn.None, "none"
	s.optimizer, s.schedule, s.lossName, s.precision = "sgd", "one-cycle", "cross-entropy", device.Auto
	s.batch, s.lr, s.lowestLR, s.momentum = 64, 0.01, 1, 0.9
	s.checkpointEvery, s.hashes = 30*time.Second, true
}

// smallAndGrey tells digits, letters and icons, which a mirror may turn into something else, from photos.
func smallAndGrey(images data.Profile) bool {
	return images.Grey && max(images.Height, images.Width) <= 40
}

// mostGreyClasses is the most that digitNet can tell apart. Small grey images in more are likely to be writing.
const mostGreyClasses = 64

// suggestArchitecture puts digitNet in the place of photoNet if the images are small, grey and easy.
func (r *run) suggestArchitecture(ctx context.Context) error {
	const easy = 0.81
	if !smallAndGrey(r.profile) || r.profile.Classes > mostGreyClasses {
		return nil
	}
	accuracy, err := neighbourAccuracy(ctx, r.chosen.Only(data.Train), r.profile.Range16)
	if accuracy >= easy {
		r.arch = digitNet
	}
	return err
}

// neighbourAccuracy is the share of a sample whose nearest neighbour, pixel by pixel, has their own class.
// Where it is high a very small network learns all that there is to learn, in far less time.
func neighbourAccuracy(ctx context.Context, images *data.Set, range16 data.Range16) (accuracy float64, err error) {
	const most, side = 1000, 14
	sample, _ := images.PerClass(max(most/len(images.Classes()), 2), 0)
	sample, err = sample.Prepare(ctx, data.Preprocess{Height: side, Width: side, Channels: 1, Range16: range16}, data.PrepareConfig{})
	if _, unreadable := errors.AsType[*data.UnreadableError](err); unreadable {
		return 0, nil // Reading all the images decides whether enough are left.
	}
	if err != nil || sample.Len() < 2 {
		return 0, err
	}
	loader, err := data.NewLoader(sample, data.LoaderConfig{Batch: sample.Len()})
	if err != nil {
		return 0, err
	}
	for batch, err := range loader.Epoch(ctx, 0, 0) { // There is one.
		if err != nil {
			return 0, err
		}
		accuracy = head.NeighbourAccuracy(head.Matrix{Width: side * side, Values: batch.Images}, batch.Labels)
	}
	return accuracy, nil
}

// scratchInput chooses how a new network sees images. designed is what it was made for, if anything.
func (s *settings) scratchInput(images data.Profile, designed nn.Shape) data.Preprocess {
	side := clamp(16*int(math.Round(math.Sqrt(float64(images.Height*images.Width))/16)), 32, 64)
	natural := size{cmp.Or(designed.H, side), cmp.Or(designed.W, side)}
	channels := 3
	if images.Grey {
		channels = 1
	}
	if s.arch == photoNet {
		side = wideSide(images)
	}
	if s.arch == photoNet || s.arch == plainPhotoNet {
		natural, designed.C = size{side, side}, 0
	}
	suggest(s, "size", &s.size, natural)
	suggest(s, "channels", &s.channels, cmp.Or(designed.C, channels))
	suggest(s, "scale", &s.scale, "standard")
	pre := data.Preprocess{Range16: images.Range16}
	if s.scale == "standard" {
		const flattest = 0.05 // Nearly blank pictures must not blow their noise up.
		for c, mean := range images.Mean {
			if s.lightOnDark {
				mean = min(mean, 1-mean) // Paper will have become black.
			}
			pre.Mean, pre.Std = append(pre.Mean, mean), append(pre.Std, max(images.Std[c], flattest))
		}
	}
	return s.shaped(pre)
}

// transferInput keeps the source's scaling, and shows it the whole frame.
func (s *settings) transferInput(images data.Profile, from *nn.Model) data.Preprocess {
	pre := from.Preprocess
	natural := size{pre.Height, pre.Width}
	if side := enlargedSide(images); side < min(pre.Height, pre.Width) && takesAnySize(from) {
		natural = size{side, side}
	} else if from.Headless && "zoo/"+from.Architecture == DefaultSource {
		natural = size{defaultSourceSide(images), defaultSourceSide(images)}
	}
	channels := pre.Channels
	if !images.Grey {
		channels = 3
	}
	suggest(s, "size", &s.size, natural)
	suggest(s, "channels", &s.channels, channels)
	if pre.Fit == data.Pad {
		suggest(s, "fit", &s.fit, string(data.Pad))
	}
	pre.CropFraction = 0
	if images.Range16 != (data.Range16{}) && !pre.Range16.Suits(images.Range16) {
		pre.Range16 = images.Range16
	}
	pre.BGR = pre.BGR && s.channels == 3
	return s.shaped(pre)
}

// enlargedSide is about four times the images' longer side. Enlarging them more adds time and nothing else.
func enlargedSide(images data.Profile) int {
	return 32 * max((max(images.Height, images.Width)+7)/8, 2)
}

func (s *settings) shaped(pre data.Preprocess) data.Preprocess {
	pre.Height, pre.Width, pre.Channels, pre.Fit = s.size.height, s.size.width, s.channels, data.Fit(s.fit)
	pre.LightOnDark = s.lightOnDark
	for _, values := range []*[]float32{&pre.Mean, &pre.Std} {
		if v := *values; len(v) == 3 && s.channels == 1 {
			*values = []float32{(v[0] + v[1] + v[2]) / 3}
		}
	}
	return pre
}

// scratchDefaults chooses how a new network learns from count images.
func (s *settings) scratchDefaults(images data.Profile, count int) {
	if s.arch == photoNet {
		s.wideDefaults(images, count)
		return
	}
	tuned, isTuned := tunings[s.arch]
	effort, augment := 3600.0, "warp=0.12"
	if smallAndGrey(images) {
		effort, augment = 3000, "warp=0.1"
	}
	epochs := s.scratchEpochs(cmp.Or(tuned.effort, effort), count)
	s.loopDefaults(images, count, epochs, 64, cmp.Or(tuned.augment, augment))
	suggest(s, "label-smoothing", &s.smoothing, 0.1)
	if !isTuned { // SGD does best where its rate has been tuned. AdamW is the safer choice elsewhere.
		suggest(s, "optimizer", &s.optimizer, "adamw")
	}
	s.optimiserDefaults(epochs * count / s.batch)
}

// scratchEpochs is the user's number, or else gives fewer images more epochs, by the square root, so that
// both the steps and the repeats grow moderately. Under a time budget it is only a guess.
func (s *settings) scratchEpochs(effort float64, count int) int {
	if s.given["epochs"] {
		return s.epochs
	}
	return clamp(int(math.Round(effort/math.Sqrt(float64(count)))), 5, 200)
}

// optimiserDefaults chooses the optimiser's settings for a run of so many steps from scratch.
func (s *settings) optimiserDefaults(steps int) {
	if s.optimizer == "muon" {
		s.muonDefaults(steps)
		return
	}
	tuned, relativeBatch := tunings[s.arch], min(float64(s.batch)/64, 2)
	rate, decay := cmp.Or(tuned.rate, 0.01)*relativeBatch, cmp.Or(tuned.decay, 1e-4)
	if s.optimizer == "adamw" {
		rate, decay = 0.002*math.Sqrt(relativeBatch), 0.05
	}
	suggest(s, "lr", &s.lr, rounded(rate))
	suggest(s, "weight-decay", &s.decay, decay)
}

// transferDefaults chooses how a pretrained model learns from count images, once its head fits them.
func (s *settings) transferDefaults(images data.Profile, count int, model *nn.Model, gainsColour bool) {
	if !gainsColour { // Else the first layer has the most to learn.
		suggest(s, "lowest-lr", &s.lowestLR, 0.1)
	}
	work := float64(count) * graph.Multiplications(model, 0)
	epochs, augment := clamp(int(math.Round(math.Sqrt(1e14/work))), 2, 30), "none"
	if epochs >= 6 { // Over fewer, a model sees each image too seldom to learn it by heart.
		augment = "warp=0.06"
	}
	s.loopDefaults(images, count, epochs, 32, augment)
	suggest(s, "optimizer", &s.optimizer, "adamw")
	suggest(s, "label-smoothing", &s.smoothing, 0.1)

	// The statistics of a few classes are unlike the source's. Switching to them changes every
	// feature, which takes many images to make good.
	const enoughForStatistics = 2000
	suggest(s, "keep-statistics", &s.keepStatistics, count < enoughForStatistics || s.batch < 16)

	// Pretrained weights differ tenfold in size from one training recipe to the next. AdamW moves
	// each weight by about the rate, so the rate follows their size.
	rate, decay := 0.012*weightSize(model)*math.Sqrt(min(float64(s.batch)/32, 2)), 0.01
	if s.keepStatistics || !hasLearningNorms(model) { // With no norm to undo them, the layers' changes compound.
		depth := float64(len(projections(graph.Layers(model))))
		rate /= clamp(depth*depth/25, 1, 16)
	}
	switch s.optimizer {
	case "sgd":
		rate, decay = 0.01, 1e-4
	case "muon": // Its rate is already a share of the weights' size.
		rate /= weightSize(model)
	}
	suggest(s, "lr", &s.lr, rounded(rate))
	suggest(s, "weight-decay", &s.decay, decay)
}

func (s *settings) loopDefaults(images data.Profile, count, epochs, batch int, augment string) {
	if s.time > 0 {
		epochs = epochsUnderBudget
	}
	if len(s.stages) > 0 {
		augment = "none"
	}
	for batch > 8 && count < 8*batch {
		batch /= 2
	}
	if s.loss == nil { // A caller's own loss is left as it is.
		suggest(s, "balance", &s.balance, 0.5)
	}
	suggest(s, "epochs", &s.epochs, epochs)
	suggest(s, "batch", &s.batch, batch)
	suggest(s, "augment", &s.augment, augment)
	chosen := s.given["augment"] || len(s.stages) > 0
	suggest(s, "auto-flip", &s.autoFlip, !chosen && (!smallAndGrey(images) || tunings[s.arch].triesFlips))
	s.batch = min(s.batch, count)
}

// epochsUnderBudget ends a run that has a time budget and very little data.
const epochsUnderBudget = 1000

// rounded keeps two significant digits, which reads better and is no worse.
func rounded(x float64) float64 {
	scale := math.Pow(10, 1-math.Floor(math.Log10(x)))
	return math.Round(x*scale) / scale
}

func clamp[T cmp.Ordered](x, least, most T) T { return min(max(x, least), most) }
